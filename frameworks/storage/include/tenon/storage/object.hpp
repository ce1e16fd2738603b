// Reading and writing objects by URI or local path.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <tenon/base/context.hpp>
#include <tenon/base/error.hpp>
#include <tenon/io/chunk.hpp>
#include <tenon/io/file.hpp>
#include <tenon/io/rows.hpp>

namespace tenon::cache {
struct Subject;
}  // namespace tenon::cache

namespace tenon::storage {

/// Random access to one object. Copies share it, any number of threads may use it, and it works in a forked child.
/// Rather than give bytes of another version of the object, a read throws `Code::changed`.
class TENON_API Reader {
 public:
  Reader(const Context& context, std::string_view uri);

  /// For messages: a login or query in it is masked.
  [[nodiscard]] const std::string& uri() const noexcept;
  /// The component that reads it, after any layers, as in "log > s3".
  [[nodiscard]] std::string store() const;
  /// As it was when the object was opened.
  [[nodiscard]] std::uint64_t size() const;
  /// Differs between readers that opened different contents of one name. Empty if the service cannot tell.
  [[nodiscard]] std::string version() const;
  /// Readers that agree on it have one version of one object, whatever their nodes. Empty if that cannot be told.
  [[nodiscard]] std::string identity() const;
  /// Whether every change of its bytes makes `require_unchanged` throw, so that copies of them may be kept. That is not
  /// so for a local file, which can be written through a mapping, or for an object with only a weak validator.
  [[nodiscard]] bool allows_caching() const;
  /// The same for copies of one reader, and for no other that exists.
  [[nodiscard]] const void* key() const noexcept { return shared_.get(); }
  /// Its bytes, for an `io::Layout`.
  [[nodiscard]] std::shared_ptr<const io::Chunk> chunk() const;
  /// The local file with the object's bytes, or null. After reading from that, call `require_unchanged`.
  [[nodiscard]] const io::File* file() const;
  /// Throws what a read would now throw, `Code::changed` above all. A service is asked for one byte.
  void require_unchanged() const;

  /// Says that `bytes`, as read at `offset`, describe the rest. If a file is rewritten with its size and time kept, as
  /// by `cp -p`, they are compared again. `HeaderReader` calls this.
  void depend_on(std::uint64_t offset, std::string_view bytes) const;

  /// Keeps something that was costly to find out about this version in the node's cache, if there is room. Unless it
  /// `allows_caching`, what is recalled is only a hint, to be checked against the bytes. `topic` is not empty.
  void remember(std::string_view topic, std::string_view value) const;
  [[nodiscard]] std::optional<std::string> recall(std::string_view topic) const;

  /// Fills all of `into`. A range that passes the end throws `Code::out_of_range`.
  void read(std::uint64_t offset, std::span<std::byte> into) const;
  /// The same for several ranges, side by side.
  void read(std::span<const io::Read> ranges) const;
  /// Gives the whole object to `take`, in order and in pieces, while it reads ahead. `take` stops it by throwing.
  void scan(const std::function<void(std::span<const std::byte>)>& take) const;

  /// As in `io::File`. Unlike the reads above, it uses the node's cache.
  void gather(const io::Rows& rows, std::span<const std::int64_t> ids, std::span<std::byte> out) const;
  void gather(const io::Rows& rows, const RowBatch& batch) const;

 private:
  friend class DecodedChunk;
  struct Shared;

  [[nodiscard]] std::optional<cache::Subject> subject(std::string_view topic) const;

  std::shared_ptr<const Shared> shared_;
};

struct WriteOptions {
  bool replace = true;              ///< If false, a name that is taken is an error, `Code::already_exists`.
  std::uint64_t expected_size = 0;  ///< Only a hint, by which a service's parts are sized. 0 is unknown.
  std::optional<unsigned> mode{};   ///< Permission bits for a local file, in place of the usual or inherited ones.
  /// The most that a new file allows, locally or in HDFS, before the umask. One that is replaced keeps its own.
  std::optional<unsigned> creation_mode{};
  bool stays_cached = true;  ///< If false, only the end of a large local file stays in the page cache.
};

/// Appends to a new object. Missing parent directories are created. The cause of a failed write may come from a later
/// call, after which the writer refuses all others. In a forked child an inherited one throws `Code::forked`.
class TENON_API Writer {
 public:
  Writer(const Context& context, std::string_view uri, const WriteOptions& options = {});
  Writer(Writer&& other) noexcept;
  Writer& operator=(Writer&& other) noexcept;
  ~Writer();

  void write(std::span<const std::byte> bytes);
  /// Publishes the object under its name, durably. Until then readers see the previous object or none, and a writer
  /// that is destroyed without it leaves nothing behind. If it throws, the name is as it was, unless the code is
  /// `Code::outcome_unknown`: then it may also hold the whole new object.
  void commit();

 private:
  friend class SpoolingWriter;
  class Session;
  Session& session();

  std::unique_ptr<Session> session_;
};

/// A `Writer` for formats that go back to patch what they wrote. The object is put together in a file under
/// `storage_base_spool_dir`, which needs room for all of it, and is sent by the commit.
class TENON_API SpoolingWriter {
 public:
  SpoolingWriter(const Context& context, std::string_view uri, const WriteOptions& options = {});

  /// Gaps read as zeros.
  void write(std::uint64_t offset, std::span<const std::byte> bytes);
  /// Writes after the last byte so far.
  void write(std::span<const std::byte> bytes) { writer_.write(bytes); }
  [[nodiscard]] std::uint64_t size();
  void commit() { writer_.commit(); }

 private:
  Writer writer_;
};

/// Between any two schemes, whole or not at all. As with `cp`, a new file allows no more than a local source does.
TENON_API void copy(const Context& context, std::string_view from, std::string_view to, WriteOptions options = {});

}  // namespace tenon::storage
