// Running a program that prints keys.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <tenon/sdk/wait.hpp>

namespace tenon::storage::http {

/// Splits at white space, with a shell's quotes and backslashes, and expands nothing.
TENON_API std::vector<std::string> split_command(std::string_view line);

/// Its stdout. Throws an `Error`, with what it said on stderr, unless it succeeds in time. It gets no stdin, which may
/// be the user's data.
TENON_API std::string run_command(std::vector<std::string> words, sdk::Seconds time_limit);

}  // namespace tenon::storage::http
