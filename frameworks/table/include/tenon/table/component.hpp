// What a `table` component provides: it opens a source, and says where the rows of each of its members are.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <tenon/base/component.hpp>
#include <tenon/io/layout.hpp>
#include <tenon/io/row_batch.hpp>
#include <tenon/io/sink.hpp>
#include <tenon/storage/object.hpp>
#include <tenon/storage/uri.hpp>
#include <tenon/table/column.hpp>
#include <tenon/table/dtype.hpp>
#include <tenon/table/table.hpp>

namespace tenon::table {

/// Consecutive rows that lie in one object as plain bytes, each in C order.
struct Segment {
  storage::Reader object;
  std::uint64_t offset = 0;
  std::optional<std::uint64_t> rows{};  ///< Without it, all that the earlier segments have left.
  std::uint64_t stride = 0;             ///< From one row's start to the next, if something lies between the rows.
};

/// Rows that no layout can describe, since they are worked out or come from a server. Any number of threads use it at
/// once, and a forked child may too.
class TENON_API RowSource {
 public:
  RowSource() = default;
  RowSource(const RowSource&) = delete;
  RowSource& operator=(const RowSource&) = delete;
  virtual ~RowSource() = default;

  /// Writes the row of each `batch.ids()[i]` to `batch.target(i)`, in host memory. The batch is not empty.
  virtual void gather(const RowBatch& batch) const = 0;
  /// Gives the rows to `sink`. The batch is not empty, and has no targets. By default it gathers them into a buffer.
  virtual void give(const RowBatch& batch, const io::Sink& sink) const;
  /// Ranges of the `rows`, as if those lay one after the other. None is empty. By default it gathers the rows that
  /// they touch.
  virtual void read(const io::Rows& rows, std::span<const io::Read> ranges) const;
  /// See `Table::prefetch`. The batch is not empty, and has no targets. By default it gathers the rows, and drops them.
  virtual void prefetch(const RowBatch& batch) const;
  /// Whether the row cache may keep its rows. Then a row must never change without `require_unchanged` throwing.
  [[nodiscard]] virtual bool allows_row_cache() const { return false; }
  /// The first row of each of its parts, if it has several. A part changes as a whole, as a file does.
  [[nodiscard]] virtual std::vector<std::uint64_t> part_starts() const { return {}; }
  /// Throws what gathering `batch` would. That has one row of each part in question, and no targets. By default it
  /// gathers them.
  virtual void require_unchanged(const RowBatch& batch) const;
  /// See `Table::version`. The versions of the files count as well.
  [[nodiscard]] virtual std::string version() const { return {}; }

  using Facts = std::map<std::string, std::string>;
  /// For `Table::explain`: what it has to say under "transport", "layout" or "in memory".
  [[nodiscard]] virtual Facts explain() const { return {}; }
};

/// The values from `begin` up to `end`.
struct ValueRange {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
};

/// Rows of different lengths, each a run of values.
struct Ragged {
  std::uint64_t rows = 0;
  std::shared_ptr<const RowSource> ranges{};  ///< Gives a `ValueRange` for each row.
};

/// One array of a source. It has one of `segments`, in the order of their rows, a `layout` and a `source`, or else a
/// `column`.
struct Member {
  std::string name;  ///< It may be empty where a format holds only one array.
  DType dtype;
  std::vector<std::uint64_t> shape;  ///< The number of rows comes first.
  std::vector<Segment> segments{};
  std::shared_ptr<const RowSource> source{};
  std::string problem{};           ///< Instead of those: why it cannot be read.
  std::optional<Ragged> ragged{};  ///< With it, the rest describes the values, which are then the array's rows.
  std::shared_ptr<const io::Layout> layout{};  ///< For rows that are stored in pieces, as `grid_layout` describes.
  std::optional<Column> column{};              ///< See `member_of`. Beside one of the others, it is for a `Dataset`.

  /// For formats whose files need not all have the same columns. A file that lacks an `optional` one has nulls there.
  /// It says that it lacks one that is asked for by name with an `absent` member, which needs only its name and rows.
  enum class Presence : std::uint8_t { required, optional, absent };
  Presence presence = Presence::required;

  /// The other files that its `source` reads. They count for its version.
  std::vector<storage::Reader> files{};
  /// Its rows may change while its files stay as they are, as those of a directory of chunks do.
  bool may_change_unseen = false;
  std::string quantization{};  ///< For people: what its rows are decoded from, such as "Q4_K".
};

enum class Use {
  listing,  ///< Members need not say where their rows are.
  table,
  ragged,   ///< Lists that happen to be equally long need not be made a dimension.
  dataset,  ///< The same, for all wanted members. Those that have a column need nothing else.
};

/// What the user asked for. It lasts only for the call that gets it.
struct TENON_API Location {
  std::string_view given;  ///< As typed, so it may hold a login. Use `uri.text` in messages.
  storage::Uri uri;
  const storage::Reader* file = nullptr;  ///< Null if the component was chosen for the scheme.
  std::string_view head{};                ///< The file's first 4 KiB.
  const RawLayout* layout = nullptr;      ///< Null unless the user described the rows.
  std::string_view member{};              ///< The name or pattern that the user gave.
  Use use = Use::table;
  /// A pattern or a manifest led to it, not the user. It must then show that its writer finished, since a part that
  /// ends early would shift the rows after it.
  bool must_be_whole = false;
  std::span<const std::string> members{};  ///< For a dataset, in place of `member`. Empty for all.
  bool is_part = false;                    ///< It is one of several sources, whose rows follow each other.

  /// A component may leave out the members that are not wanted, if that saves work.
  [[nodiscard]] bool wants(std::string_view name) const;
  /// The members that are asked for by their whole names. Empty if all are wanted, or if a pattern is among them.
  [[nodiscard]] std::vector<std::string> names() const;
  /// Whether the user has named no member.
  [[nodiscard]] bool wants_all() const { return member.empty() && members.empty(); }
  /// Without its directory.
  [[nodiscard]] std::string file_name() const;
  /// As given, up to its last slash and without a URL's query, so it may hold a login. It is "." for a bare name.
  [[nodiscard]] std::string directory() const;
  /// The file `name` beside this one, which may be one of thousands. A name that would lead elsewhere throws, and so
  /// does a file that only stands in for the data, such as a Git LFS pointer.
  [[nodiscard]] storage::Reader open_sibling(const Context& context, std::string_view name) const;
  /// For a format that has no signature. It throws if the file is plainly something else, such as a gzip file.
  void require_data() const;
};

/// Its declaration's `keys` say which sources it gets, so that no other source loads it. They are tried in this order:
///
///     scheme:NAME       a URI with that scheme
///     layout:BYTES      a file that starts with BYTES, and of which the user gives only the dtype
///     layout            any other file whose `RawLayout` the user gives
///     magic:BYTES       a file that starts with BYTES, in which %HH is a byte in hex
///     magic@N:BYTES     the same at offset N, within the first 4 KiB
///     zip:.EXT          a zip archive whose first entry has such a name
///     suffix:.EXT       a file with such a name, in any case
///
/// One that refuses a file gives way to the next whose key matches. The user may also name one, as `format`.
///
/// Override one of the two methods. For a damaged file, call `refuse` with the cause; the framework adds the
/// file's name. It also checks that the segments lie within their objects, and reports a read past the end as damage.
class TENON_API Component : public tenon::Component {
 public:
  static constexpr std::string_view framework_name = "table";
  static constexpr int framework_abi = 1;

  using tenon::Component::Component;

  /// Reads the header, and no rows.
  virtual std::vector<Member> members(const storage::Reader& file);
  /// For a component that needs more than the file. By default it calls `members`.
  virtual std::vector<Member> open(const Location& location);

  /// For a format that a `TableWriter` can write, which is chosen by its `suffix:` key: the bytes before the rows of a
  /// file that holds only this array. The member's name may be empty. By default it throws `Code::unsupported`.
  [[nodiscard]] virtual std::string header_for(const Member& member) const;
};

/// For a file that is damaged or cannot be read.
[[noreturn]] inline void refuse(const std::string& cause) { throw Error(Code::bad_format, cause); }

/// For a `problem`: why this node cannot decode that codec, or nothing if it can.
TENON_API std::string lacking_codec(const Context& context, std::string_view codec);

/// `size` times each of `shape`. Throws `Code::bad_format` if that is more than a file can hold.
TENON_API std::uint64_t bytes_in(std::span<const std::uint64_t> shape, std::uint64_t size);

/// Its own layout, or one of its segments. Each of those must have its number of rows, and lie within its object.
TENON_API std::shared_ptr<const io::Layout> layout_of(const Member& member);

struct WantedColumn {
  Column column;      ///< Only its type is filled in.
  std::size_t index;  ///< Among the source's own columns.
  /// For a field of a record, such as "messages/role": which of that column's leaves it is. Its type then has no
  /// records. A map is one leaf.
  std::optional<std::size_t> leaf;
  std::size_t leaves_before = 0;  ///< In all the columns, as `Field::leaves` counts them.
};

/// The members that `location` asks for. Each leaf is one, and for a dataset so is each whole column. If a table names
/// none of several, they are only needed for an error, and `location` becomes a listing.
TENON_API std::vector<WantedColumn> wanted_columns(std::span<const Field> columns, Location& location);

/// The length of all lists at that depth of a column, counted from 0, or nothing if they differ. A row whose list has
/// another length is an error when it is gathered.
using CommonLength = std::function<std::optional<std::uint64_t>(std::size_t depth)>;

/// Works out the shape and type that a table would have. Where neither kind can hold the rows, the type is "V0".
TENON_API Member member_of(Column column, Use use, const CommonLength& common_length = {});

TENON_API const Framework& framework();

}  // namespace tenon::table
