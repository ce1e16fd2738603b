// Proving to Azure who is asking.
#pragma once

#include <tenon/sdk/http/tokens.hpp>

#include "account.hpp"

namespace tenon::storage::azure {

/// The account's key or SAS, or else a token of Microsoft Entra ID. Where there is none, the origin says so.
http::Keys find_keys(const http::Client& client, const Account& account);

/// Gives `request`, whose URL has no query yet, this one and the login.
void authorize(http::Request& request, const http::Query& query, const Account& account, const http::Keys& keys);

}  // namespace tenon::storage::azure
