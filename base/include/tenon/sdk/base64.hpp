// Base64.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <tenon/base/api.hpp>

namespace tenon::sdk {

TENON_API std::string to_base64(std::string_view bytes);
/// Nothing if `text` is not that.
TENON_API std::optional<std::string> from_base64(std::string_view text);

}  // namespace tenon::sdk
