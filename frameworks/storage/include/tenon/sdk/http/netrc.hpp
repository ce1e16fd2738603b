// The logins in ~/.netrc.
#pragma once

#include <string>

#include <tenon/base/api.hpp>
#include <tenon/sdk/http/message.hpp>

namespace tenon::storage::http {

/// That of `machine host` in $NETRC or ~/.netrc, for `user` if that is given, or else one with no password. A `default`
/// entry is never used, since any redirect could fetch it. Throws `Code::bad_parameter`, and quotes nothing from the
/// file.
TENON_API Credentials netrc_login(const std::string& host, const std::string& user = {});

}  // namespace tenon::storage::http
