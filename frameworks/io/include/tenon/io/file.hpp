// Local files, through the best queue that the node has.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <tenon/base/context.hpp>
#include <tenon/base/error.hpp>
#include <tenon/base/request.hpp>
#include <tenon/io/row_batch.hpp>
#include <tenon/io/rows.hpp>

namespace tenon::io {

class FileHandle;

enum class Access {
  read,
  update,  ///< Read and write a file that exists.
  create,  ///< The same, but it is created or emptied first.
};

struct Read {
  std::uint64_t offset = 0;
  std::span<std::byte> into{};
};

inline std::uint64_t bytes_of(std::span<const Read> ranges) {
  std::uint64_t bytes = 0;
  for (const Read& range : ranges) {
    bytes += range.into.size();
  }
  return bytes;
}

/// A range for each row of `batch`.
TENON_API std::vector<Read> ranges_of(const Rows& rows, const RowBatch& batch);

struct Write {
  std::uint64_t offset = 0;
  std::span<const std::byte> from{};
};

struct FileStatus {
  std::uint64_t size = 0;
  std::chrono::nanoseconds modified{};  ///< Since 1970.
  /// When the inode last changed. No program can set it, but `chmod`, a rename or a new link moves it too.
  std::chrono::nanoseconds changed{};
  std::uint64_t links = 0;

  bool operator==(const FileStatus&) const = default;
};

/// A regular file or block device. Copies share it, any number of threads may use it, and it works in a forked child.
///
/// A call moves every byte or throws an `Error` that names the file and the offset; reading past the end is an error.
/// Either way, nothing touches its buffers once it has returned. The parts of a batch run in any order.
/// An `_async` call keeps the file open, but the buffers are the caller's to keep until the request completes.
class TENON_API File {
 public:
  /// Once the process has used a quarter of its descriptors, a file for reading holds none, and opens its path for each
  /// read. Replacing or removing the file then gives `Code::changed`.
  File(const Context& context, const std::string& path, Access access = Access::read);
  /// Uses a duplicate of `fd`. `name` is for messages.
  File(const Context& context, int fd, std::string name);

  [[nodiscard]] const std::string& name() const noexcept;
  /// On a network file system, this asks the server only if something has been read or written since the last call.
  [[nodiscard]] FileStatus status() const;
  [[nodiscard]] std::uint64_t size() const { return status().size; }
  /// The same for one state of one file on every node that mounts it, and for no other file or state. It may be empty.
  [[nodiscard]] std::string identity() const;

  void read(std::uint64_t offset, std::span<std::byte> into) const;
  void read(std::span<const Read> batch) const;
  void write(std::uint64_t offset, std::span<const std::byte> from) const;
  void write(std::span<const Write> batch) const;
  /// Makes the writes that have completed durable.
  void sync() const;

  /// Copies row `ids[i]` to `out[i * rows.bytes]`. `out` must have exactly that size and lie apart from `ids`, and
  /// every id is checked before any data moves. A file that shrinks, before the call or during it, throws
  /// `Code::changed`.
  void gather(const Rows& rows, std::span<const std::int64_t> ids, std::span<std::byte> out) const;
  void gather(const Rows& rows, const RowBatch& batch) const;

  [[nodiscard]] Request read_async(std::vector<Read> batch) const;
  [[nodiscard]] Request write_async(std::vector<Write> batch) const;
  [[nodiscard]] Request sync_async() const;
  /// `ids` is copied.
  [[nodiscard]] Request gather_async(const Rows& rows, std::span<const std::int64_t> ids,
                                     std::span<std::byte> out) const;

 private:
  friend class LocalChunk;
  struct Shared;

  explicit File(std::shared_ptr<Shared> shared) : shared_(std::move(shared)) {}
  [[nodiscard]] const Context& context() const;
  [[nodiscard]] const std::shared_ptr<const FileHandle>& handle() const;

  std::shared_ptr<Shared> shared_;
};

}  // namespace tenon::io
