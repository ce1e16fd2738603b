// Rows by id, from a file of any size or from the servers that share it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <tenon/base/context.hpp>
#include <tenon/base/error.hpp>
#include <tenon/base/request.hpp>
#include <tenon/table/buffer.hpp>
#include <tenon/table/dtype.hpp>
#include <tenon/table/id_buffer.hpp>
#include <tenon/table/values.hpp>

namespace tenon {

namespace table {
struct Internals;
}  // namespace table

/// Describes a file with no header. Its rows are in C order.
struct RawLayout {
  DType dtype;
  std::vector<std::uint64_t> row_shape{};  ///< Empty: a row is one element.
  std::uint64_t offset = 0;
  std::optional<std::uint64_t> rows{};  ///< Without it, all that follows `offset` must be a whole number of rows.
};

/// Some of a source's rows, as a table of their own: a split of a dataset, or its shuffle.
struct Subset {
  std::uint64_t first = 0;
  std::uint64_t count = 0;
  /// In place of that range: row i is the source's row `ids[i]`.
  std::shared_ptr<const std::vector<std::int64_t>> ids{};
};

/// Elements of a row that follow each other, counted in C order.
struct Columns {
  std::uint64_t first = 0;
  std::uint64_t count = 0;
};

struct OpenOptions {
  /// Which array of a source that holds several. With `*`, all that match are joined along their first axis, in
  /// natural order.
  std::string member{};
  std::optional<RawLayout> layout{};
  std::optional<Subset> subset{};
  std::string format{};  ///< The `table` component that is to open it, whatever its first bytes and its name.
  /// The member that the rows are multiplied by, which makes them float32. It has one scale, one for each row, or one
  /// for each block of rows and columns. With `*`, it matches one member, or one for each that `member` matches.
  std::string scales{};
  std::vector<std::uint64_t>
      scale_block{};  ///< A block's sides along the last two axes, if the shapes leave that open.
};

enum class Pooling { sum, mean, max };

struct PoolOptions {
  Pooling mode = Pooling::sum;
  std::optional<Values> weights{};  ///< For a sum: a factor for each id.
  std::optional<DType> dtype{};     ///< Of the result, in place of `Table::pooled_dtype`.
};

struct MemberInfo {
  std::string name;  ///< Empty where a format holds only one array.
  DType dtype;
  std::vector<std::uint64_t> shape;
  bool is_ragged;              ///< Its rows differ in length, and `shape` has a 0 for that second dimension.
  std::string problem;         ///< Why it cannot be read in place, or nothing. With one, `dtype` may mean nothing.
  std::string type{};          ///< For people: the name of `dtype`, or else such as "string" or "list<string>".
  bool has_nulls = false;      ///< As far as the headers say.
  bool needs_dataset = false;  ///< Neither kind of table can hold its rows, and `dtype` means nothing.
  std::string record{};        ///< For a field of a record: the column that it is in, which a `Dataset` opens whole.
  std::string record_type{};
};

/// The arrays in a source, in natural order. It reads only headers, or scans a format that has none.
[[nodiscard]] TENON_API std::vector<MemberInfo> members(const Context& context, std::string_view source);
[[nodiscard]] TENON_API std::vector<MemberInfo> members(const Context& context, const std::vector<std::string>& sources,
                                                        std::string_view format = {});

/// A read-only array, indexed by its first dimension. Keep it open across batches: it learns what is cached.
/// Copies share it, any number of threads may use it, and it works in a forked child.
class TENON_API Table {
 public:
  /// Opens a file by path or storage URI, or a served table by `tenon://HOST:PORT[,HOST:PORT...]/NAME` or
  /// `tenon:///NAME`. A file that is damaged, cut short or holds objects throws `Code::bad_format`, and so do owners
  /// that do not make one table together. A path with `*` stands for the files that match, joined in natural order,
  /// and a directory from Hugging Face's `save_to_disk` for the files that it lists.
  Table(const Context& context, std::string_view source);
  Table(const Context& context, std::string_view source, const RawLayout& layout);
  static Table open(const Context& context, std::string_view source, const OpenOptions& options = {});
  /// The rows of all `sources`, in this order. They must have one type and row shape.
  static Table join(const Context& context, const std::vector<std::string>& sources, const OpenOptions& options = {});

  /// For messages: a login or query in it is masked.
  [[nodiscard]] const std::string& source() const noexcept;
  /// Differs between tables that opened different contents of one name. Empty if the service cannot tell.
  [[nodiscard]] const std::string& version() const noexcept;
  /// The paths and URIs that it reads, as `source` shows them.
  [[nodiscard]] std::vector<std::string> files() const;
  [[nodiscard]] const DType& dtype() const noexcept;
  /// The number of rows comes first.
  [[nodiscard]] const std::vector<std::uint64_t>& shape() const noexcept;
  [[nodiscard]] std::uint64_t rows() const noexcept { return shape().front(); }
  [[nodiscard]] std::uint64_t row_bytes() const noexcept;

  /// For people: its format, store, queue, transport and layout, and how much of it is in memory.
  [[nodiscard]] std::string explain() const;

  /// A table whose row i is the `size` rows from `i * stride` on, as samples are cut from a long run of tokens. Rows at
  /// the end that fill no window are left out.
  [[nodiscard]] Table windows(std::uint64_t size, std::uint64_t stride) const;

  /// The same rows, converted as they are copied. It rounds as PyTorch does, and a gather of a value that does not fit
  /// an integer type throws `Code::invalid_argument`. Keep it, as any table. It is not pinned because this one is.
  [[nodiscard]] Table astype(const DType& dtype) const;

  /// Throws `Code::out_of_range` for the first id that is negative or not below `rows()`.
  void check(std::span<const std::int64_t> ids) const;

  /// Fills `out`, which must have exactly `ids.size() * row_bytes()` bytes, with the rows in the order asked for, each
  /// in C order. Ids are checked before any data moves, and must not lie in `out`. Once it has returned or thrown,
  /// nothing writes to `out`, be that host or device memory.
  void gather(std::span<const std::int64_t> ids, const Buffer& out) const;
  /// The same in the background. `ids` is copied; `out` must stay until the request has completed or is destroyed.
  /// Copies enter the stream later, so work that needs the rows must not be put there before the request completes.
  [[nodiscard]] Request gather_async(std::span<const std::int64_t> ids, const Buffer& out) const;
  /// Brings these rows near, in the background, so that a later gather is fast: those of an object into the node's
  /// cache, and those of a file into the page cache. `ids` is copied.
  [[nodiscard]] Request prefetch(std::span<const std::int64_t> ids) const;
  /// Fills `out`, which is host memory, with the `count` rows from `first` on.
  void read(std::uint64_t first, std::uint64_t count, const Buffer& out) const;
  /// As `gather` into host memory and as `read`, but they read only these columns of each row.
  void gather_columns(std::span<const std::int64_t> ids, Columns columns, const Buffer& out) const;
  void read_columns(std::uint64_t first, std::uint64_t count, Columns columns, const Buffer& out) const;

  /// As `gather`, for ids of either width, which may be on a GPU. They are read after the work that is in `stream`,
  /// which takes the place of `out`'s own.
  template <std::same_as<IdBuffer> Ids>
  void gather(const Ids& ids, const Buffer& out, void* stream = nullptr) const {
    gather_ids(ids, out, stream);
  }

  /// As `gather`, but the one value `fill` stands for each null, and for all of the row of an id that is -1.
  void gather_or(const IdBuffer& ids, const Values& fill, const Buffer& out, void* stream = nullptr) const;

  /// Fills `out` with a row for each bag. Bag i has the ids from `offsets[i]` up to `offsets[i + 1]`, so there is one
  /// offset more than there are bags. An empty bag gives zeros. The result does not depend on the number of threads.
  void pool(std::span<const std::int64_t> ids, std::span<const std::int64_t> offsets, const Buffer& out,
            const PoolOptions& options = {}) const;
  /// What sums are made in: float64 for that type and for integers of 32 or 64 bits, and otherwise float32.
  [[nodiscard]] DType pooled_dtype() const;

  /// From now on `device` reads the rows by itself, from host memory, and keeps the `hot` ones in its own. A local file
  /// is not copied. If the table does not fit or the driver refuses it, this throws, and the table works as before.
  /// Pinning again replaces the hot rows. It lasts until the table is destroyed, and is not inherited by a child.
  void pin(const accelerator::Device& device, const IdBuffer& hot = std::span<const std::int64_t>()) const;

  /// Puts a gather into `stream`, or else into `out`'s own, and returns at once. It is ordered like a kernel, and can
  /// be captured in a graph; the table must then outlast the graph's replays. Both buffers must stay until the stream
  /// has passed them, except that ids in ordinary host memory are copied first, unless they are captured.
  /// With no GPU in play, it has finished when it returns.
  ///
  /// A row whose id is out of range, or that cannot be read, is zeroed. The error is thrown by `synchronize`, or by the
  /// table's next call in its place. Returns a number for `finished`, or 0 if it was captured.
  std::uint64_t enqueue(const IdBuffer& ids, const Buffer& out, void* stream = nullptr) const;
  /// Waits for what was enqueued, and throws its first error. That includes the latest replay of each graph; with HIP
  /// it must wait for all of the device's work for that.
  void synchronize() const;
  /// Every `enqueue` up to this number is known to have finished. `enqueue` and `synchronize` advance it.
  [[nodiscard]] std::uint64_t finished() const;

 private:
  friend struct table::Internals;

  void gather_ids(const IdBuffer& ids, const Buffer& out, void* stream) const;

  struct Shared;
  explicit Table(std::shared_ptr<const Shared> shared) : shared_(std::move(shared)) {}

  std::shared_ptr<const Shared> shared_;
};

}  // namespace tenon
