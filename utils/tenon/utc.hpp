// Times, as every command prints them.
#pragma once

#include <ctime>
#include <string>

#include <fmt/chrono.h>

namespace tenon::cli {

inline std::string utc_text(std::time_t time) { return fmt::format("{:%FT%TZ}", fmt::gmtime(time)); }

}  // namespace tenon::cli
