// Google's application default credentials.
#pragma once

#include <tenon/sdk/http/tokens.hpp>

namespace tenon::storage::gcs {

/// From the first place that has one. Where there is none, the keys are empty, and their origin says so.
http::Keys find_token(const http::Client& client, const std::string& setting);

}  // namespace tenon::storage::gcs
