#include "frameworks/table/open_member.hpp"

#include <algorithm>
#include <filesystem>

#include <tenon/sdk/fields.hpp>
#include <tenon/sdk/sha256.hpp>
#include <tenon/sdk/text.hpp>

#include "frameworks/table/cache/cached_rows.hpp"
#include "frameworks/table/columns/column_member.hpp"
#include "frameworks/table/numbers/cast_rows.hpp"
#include "frameworks/table/rows/subset_rows.hpp"
#include "frameworks/table/rows/window_rows.hpp"

namespace tenon::table {
namespace {

constexpr std::size_t ranges_at_once = 1U << 18U;

OpenSource open_on_account(const trace::Account& account, const Context& context, std::span<const std::string> sources,
                           const OpenOptions& options, Use use) {
  const trace::Work work(account, trace::Work::Kind::open);
  return open_sources(context, sources, {options}, use);
}

}  // namespace

std::shared_ptr<const trace::Account> account_for(const Context& context, std::span<const std::string> sources,
                                                  std::string_view member) {
  const std::string name = name_of(sources);
  const storage::Uri first = storage::Uri::parse(sources.front());
  std::error_code unknown;
  const bool is_relative = first.scheme == "file" && !first.path.starts_with('/');
  const std::string directory = is_relative ? (std::filesystem::current_path(unknown) / "").string() : "";
  // The name leaves out a URL's query, and all sources but the first.
  const bool says_all = sources.size() == 1 && name == sources.front();
  const std::size_t identity = says_all ? 0 : std::hash<std::string>()(sdk::join({sources.begin(), sources.end()}));
  return std::make_shared<trace::Account>(context, context.log(Component::framework_name),
                                          trace::Account::Name{name, member, directory, identity});
}

OpenMember::OpenMember(const Context& context, std::span<const std::string> sources, const OpenOptions& options,
                       Use use, Numbering numbering)
    : OpenMember(context, sources, options, use, account_for(context, sources, options.member), numbering) {}

OpenMember::OpenMember(const Context& context, std::span<const std::string> sources, const OpenOptions& options,
                       Use use, const std::shared_ptr<const trace::Account>& account, Numbering numbering)
    : OpenMember(context, open_on_account(*account, context, sources, options, use), options, account, numbering) {}

OpenMember::OpenMember(const Context& context, OpenSource opened, const OpenOptions& options,
                       std::shared_ptr<const trace::Account> account, Numbering numbering)
    : account_(std::move(account)),
      name_(std::move(opened.name)),
      formats_(std::move(opened.formats)),
      files_(std::move(opened.files)),
      member_(std::move(opened.members.front())),
      row_bytes_(row_bytes_of(member_)) {
  if (is_only_column(member_)) {
    naming(name_, [&] { place_column(context, member_, numbering); });
    is_sparse_ = member_.ragged && numbering == Numbering::sparse;
  }
  if (member_.column) {
    member_.column->arrays.clear();
  }
  if (!member_.source) {
    member_.source = stored_ = std::make_shared<StoredRows>(context, layout_of(member_));
  }
  member_.segments.clear();
  may_have_nulls_ = !stored_;
  cached_ = with_cache(context, member_.source, shape_of_rows(), !files_.empty());
  whole_ = member_.source;
  note_slow_choices(context);
  std::vector<std::string> versions{member_.source->version()};
  choice_ = sdk::pack(member_.name, options.member, options.layout ? options.layout->offset : 0, versions.front());
  std::ranges::transform(files_, std::back_inserter(versions), &storage::Reader::version);
  std::erase(versions, "");
  version_ = versions.size() > 1 ? sdk::digest(sdk::join(versions)) : sdk::join(versions);
  if (options.subset && !member_.ragged) {
    naming(name_, [&] { check_subset(*options.subset, rows()); });
    cached_ = subset_of(cached_, rows(), *options.subset);
    member_.source = subset_of(member_.source, rows(), *options.subset);
    member_.shape.front() = rows_in(*options.subset);
    stored_.reset();
  }
}

void OpenMember::note_slow_choices(const Context& context) const {
  const Log& log = context.log(Component::framework_name);
  if (stored_ && layout()->traits.cuts_rows) {
    account_->note(log, "cut rows", std::nullopt,
                   "its chunks, or its Fortran order, cut each row into pieces, so a row takes many reads. Save it "
                   "with whole rows together: in "
                   "HDF5 with no chunks or with chunks=(N, *row_shape), and in NumPy in C order.");
  }
  const auto is_weak = [](const storage::Reader& it) { return it.file() == nullptr && !it.allows_caching(); };
  const auto is_filtered = [](const storage::Reader& it) {
    return it.file() == nullptr && it.store().ends_with("> file");
  };
  if (std::ranges::any_of(files_, is_filtered)) {
    account_->note(log, "filtered", trace::Cause::disk,
                   "a layer in storage_base_layers takes every byte, so rows are not copied straight from the page "
                   "cache. One that only watches can be an InputObserver.");
  } else if (std::ranges::any_of(files_, is_weak)) {
    account_->note(log, "weak version", trace::Cause::service,
                   "no cache keeps any of it, since its store has no version that shows every change. Have a web "
                   "server send a strong ETag.");
  }
}

std::string OpenMember::identity() const {
  std::vector<std::string> objects;
  std::ranges::transform(files_, std::back_inserter(objects), &storage::Reader::identity);
  return objects.empty() || std::ranges::count(objects, "") != 0 ? "" : sdk::sha256(choice_ + sdk::join(objects));
}

OpenMember OpenMember::ranges_of(const Context& context, const Ragged& ragged) const {
  OpenMember ranges = *this;
  ranges.member_ = {"", "uint64", {ragged.rows, 2}, {}, ragged.ranges};
  ranges.row_bytes_ = sizeof(ValueRange);
  ranges.cached_ = with_cache(context, ragged.ranges, ranges.shape_of_rows(), !files_.empty());
  ranges.stored_.reset();
  return ranges;
}

OpenMember OpenMember::windows(std::uint64_t size, std::uint64_t stride) const {
  if (size == 0 || stride == 0) {
    throw Error(Code::invalid_argument, "the size and the stride of windows must be at least 1");
  }
  OpenMember windows = *this;
  windows.member_.shape.front() = size;
  windows.member_.shape.insert(windows.member_.shape.begin(), size > rows() ? 0 : (rows() - size) / stride + 1);
  if (std::uint64_t total = 0;
      __builtin_mul_overflow(size, row_bytes_, &windows.row_bytes_) ||
      __builtin_mul_overflow(std::max<std::uint64_t>(windows.rows(), 1), windows.row_bytes_, &total) ||
      total > INT64_MAX) {
    throw Error(Code::invalid_argument, "these windows would hold more bytes than a table can");
  }
  windows.member_.source = windows.cached_ =
      windows_of(cached_, shape_of_rows(), std::min(stride, rows()) * row_bytes_);
  windows.stored_.reset();
  windows.may_have_nulls_ = false;
  return windows;
}

std::shared_ptr<const RowSource> OpenMember::cast(const Context& context, std::shared_ptr<const RowSource> rows,
                                                  const DType& dtype) const {
  const std::uint64_t width = bytes_in(std::span(shape()).subspan(1), 1);
  return dtype == member_.dtype ? rows : cast_rows(context, std::move(rows), width, member_.dtype, dtype);
}

OpenMember OpenMember::astype(const Context& context, const DType& dtype) const {
  OpenMember other = *this;
  naming(name_, [&] {
    other.cached_ = cast(context, cached_, dtype);
    other.member_.source = cast(context, member_.source, dtype);
    other.member_.dtype = dtype;
    other.row_bytes_ = row_bytes_of(other.member_);
  });
  other.stored_.reset();
  return other;
}

void OpenMember::give_as(const Context& context, const DType& dtype, const RowBatch& batch,
                         const io::Sink& sink) const {
  if (batch.bytes() != 0) {
    naming(name_, [&] { cast(context, cached_, dtype)->give(batch, sink); });
  }
}

void OpenMember::gather(const RowBatch& batch) const {
  if (batch.bytes() != 0) {
    naming(name_, [&] { cached_->gather(batch); });
  }
}

void OpenMember::gather_columns(const RowBatch& batch, std::uint64_t offset) const {
  if (stored_ && batch.bytes() != 0) {
    naming(name_, [&] { stored_->gather_columns(batch, offset); });
    return;
  }
  const io::Rows columns{offset, batch.row_bytes(), rows(), row_bytes_};
  for (std::size_t first = 0; first < batch.size(); first += ranges_at_once) {
    read_uncached(io::ranges_of(columns, batch.slice(first, ranges_at_once)));
  }
}

void OpenMember::read_columns(std::uint64_t first, io::Columns columns, std::span<std::byte> into) const {
  if (const io::Read range{first * columns.size, into}; columns.size == row_bytes_) {
    read({&range, 1});
  } else if (stored_) {
    naming(name_, [&] { stored_->read_columns({&range, 1}, columns); });
  } else {
    for (std::vector<io::Read> ranges; !into.empty(); ranges.clear()) {
      for (; !into.empty() && ranges.size() < ranges_at_once; into = into.subspan(columns.size)) {
        ranges.push_back({first++ * row_bytes_ + columns.offset, into.first(columns.size)});
      }
      read_uncached(ranges);
    }
  }
}

void OpenMember::read(std::span<const io::Read> ranges) const {
  if (!ranges.empty()) {
    naming(name_, [&] { cached_->read(shape_of_rows(), ranges); });
  }
}

void OpenMember::read_uncached(std::span<const io::Read> ranges) const {
  std::vector<io::Read> wanted;
  std::ranges::copy_if(ranges, std::back_inserter(wanted), [](const io::Read& range) { return !range.into.empty(); });
  if (!wanted.empty()) {
    naming(name_, [&] { member_.source->read(shape_of_rows(), wanted); });
  }
}

}  // namespace tenon::table
