// The version of these headers, and the mark on what the libraries export.
#pragma once

#if __cplusplus < 202002L
#error "Tenon's C++ headers need -std=c++20 or later"
#endif

#define TENON_VERSION "0.3.0"
#define TENON_API __attribute__((visibility("default")))

namespace tenon {
namespace sdk {}
/// Not API. The base is written with the SDK too.
namespace detail {
using namespace sdk;  // NOLINT(google-build-using-namespace)
}
}  // namespace tenon
