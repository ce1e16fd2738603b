// What `storage` components share.
#pragma once

#include <string>

#include <tenon/io/file.hpp>
#include <tenon/sdk/descriptor.hpp>
#include <tenon/sdk/system.hpp>

namespace tenon::sdk {

/// An empty file under `storage_base_spool_dir`. It has no name, so it goes with its last copy or its process.
TENON_API io::File make_spool(const Context& context);
/// The same as a descriptor, and its name for messages.
TENON_API std::pair<Descriptor, std::string> open_spool(const Context& context);

/// What an unfinished object is called, so that users can recognise those that a killed process left.
inline std::string temporary_name() { return ".tenon-tmp-" + random_hex(16); }

}  // namespace tenon::sdk
