// Logging in with OAuth's bearer tokens.
#pragma once

#include <initializer_list>

#include <tenon/sdk/http/key_cache.hpp>
#include <tenon/sdk/http/url.hpp>

namespace tenon::storage::http {

/// `setting`, or else the first of these environment variables that is not empty. White space around it is dropped.
TENON_API std::string setting_or_variable(std::string_view setting, std::initializer_list<const char*> variables);
/// `text` without a final slash. Throws `Code::bad_parameter`, naming `setting`, unless it is a plain HTTP URL.
TENON_API std::string endpoint_in(std::string text, std::string_view setting);

/// Throws `Code::bad_parameter` for a token that no header can hold. `origin` is where it is from.
TENON_API Keys bearer(std::string_view token, std::string origin);
/// A POST of this form. Its secrets, tokens and assertions are kept out of messages.
TENON_API Request token_request(std::string url, const Query& form);
/// Sends `request`, with retries, and takes the `access_token` from its answer.
TENON_API Keys fetch_token(const Client& client, const Request& request, const std::string& origin);
/// The token that a program prints.
TENON_API Keys token_from_command(const Client& client, std::vector<std::string> words);

/// One attempt: it throws a `Failure` unless the request that `make` gives for the current keys succeeds. Keys that are
/// refused are renewed at once. `cause_in` finds the service's own words in a refusal.
TENON_API Response send_with_keys(const Client& client, KeyCache& keys, const std::function<Request(const Keys&)>& make,
                                  const std::function<std::string(const Response&)>& cause_in);

}  // namespace tenon::storage::http
