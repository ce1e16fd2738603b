// The objects of a Zarr store, by their keys.
#pragma once

#include <tenon/table/component.hpp>

namespace tenon::table::zarr {

using Bytes = std::vector<std::byte>;

/// Throws `Code::bad_format` if no chunk may be so large.
void require_within_limit(std::uint64_t size);

/// A file, or an entry of one.
struct Object {
  storage::Reader file;
  io::ByteRange range;
  std::shared_ptr<const std::string> unpacked{};  ///< In place of the file's bytes.
  std::optional<std::uint32_t> crc{};             ///< It is verified when all is read.

  /// Throws `Code::bad_format` if that passes its end, or is more than a chunk may have.
  [[nodiscard]] Bytes read(std::uint64_t offset, std::uint64_t size) const;
};

/// Any number of threads use it at once, and a forked child may too.
class Store {
 public:
  Store() = default;
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  virtual ~Store() = default;

  /// Nothing if there is none.
  [[nodiscard]] virtual std::optional<Object> open(const std::string& key) const = 0;
  /// The directories in the one that keys with this `prefix` are in. Nothing if the store cannot be listed.
  [[nodiscard]] virtual std::optional<std::vector<std::string>> directories(const std::string& prefix) const = 0;
  /// Then no object changes by itself.
  [[nodiscard]] virtual bool is_one_file() const = 0;
};

/// The directory that has the file of `location`.
std::shared_ptr<const Store> directory_store(const Context& context, const Location& location);
/// The store may be the archive itself, or the one directory in it.
std::shared_ptr<const Store> zip_store(const storage::Reader& file);

}  // namespace tenon::table::zarr
