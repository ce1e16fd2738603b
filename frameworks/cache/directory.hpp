// A user's directory in the cache, and the names of its files.
#pragma once

#include <sys/stat.h>

#include <string>
#include <string_view>

#include <tenon/sdk/descriptor.hpp>

namespace tenon::cache {

std::string users_directory(const std::string& place);
bool is_private_directory(const struct stat& status);
/// Makes it if it is missing. Throws unless it is this user's alone.
sdk::Descriptor open_private_directory(const std::string& path);

/// What the names of all files start with that were written since the node last started. Nothing is synced, so a crash
/// may have lost any part of the others.
const std::string& boot_prefix();
/// It differs from release to release.
std::string file_name(std::string_view key);

}  // namespace tenon::cache
