#include <algorithm>

#include <fmt/core.h>

#include <tenon/sdk/batch_checks.hpp>
#include <tenon/sdk/bytes.hpp>
#include <tenon/sdk/request_queue.hpp>
#include <tenon/sdk/text.hpp>
#include <tenon/sdk/wait.hpp>
#include <tenon/table/table.hpp>

#include "frameworks/table/columns/column_member.hpp"
#include "frameworks/table/device/buffers.hpp"
#include "frameworks/table/device/device_gathers.hpp"
#include "frameworks/table/internals.hpp"
#include "frameworks/table/numbers/fill.hpp"
#include "frameworks/table/numbers/pool.hpp"
#include "frameworks/table/opening/member_choice.hpp"

namespace tenon {
namespace {

void require_host(const Buffer& out, std::string_view call) {
  if (out.is_on_device()) {
    throw Error(Code::invalid_argument, fmt::format("{} fills host memory only; gather fills a GPU's", call));
  }
}

}  // namespace

struct Table::Shared {
  [[nodiscard]] table::DeviceGathers& devices() const { return device_gathers.get(context, member); }

  void gather(std::span<const std::int64_t> ids, const Buffer& out, void* stream) const {
    trace::Work work(member.account());
    devices().raise();
    const RowBatch batch(member.name(), member.rows(), member.row_bytes(), ids, out.bytes());
    out.is_on_device() && batch.bytes() != 0 ? devices().gather(batch, out, stream) : member.gather(batch);
    work.deliver(batch.size(), batch.bytes());
  }

  [[nodiscard]] io::Columns bytes_of(Columns columns) const {
    if (const std::uint64_t width = table::bytes_in(std::span(member.shape()).subspan(1), 1);
        !sdk::lies_within(width, columns.first, columns.count)) {
      throw Error(Code::out_of_range, fmt::format("{}: {} columns from column {} pass the end of a row, at {}",
                                                  sdk::printable(member.name()), columns.count, columns.first, width));
    }
    return {columns.first * member.dtype().size(), columns.count * member.dtype().size()};
  }

  void read(std::uint64_t first, std::uint64_t count, io::Columns columns, const Buffer& out) const {
    constexpr std::size_t between_interruptions = 256U << 20U;
    trace::Work work(member.account());
    devices().raise();
    if (!sdk::lies_within(member.rows(), first, count)) {
      throw Error(Code::out_of_range, fmt::format("{}: {} rows from row {} pass its end, at {}",
                                                  sdk::printable(member.name()), count, first, member.rows()));
    }
    io::check_output(member.name(), columns.size, count, out.bytes().size());
    require_host(out, "read");
    for (std::span<std::byte> rest = out.bytes(); !rest.empty();) {
      if (rest.size() != out.bytes().size()) {
        sdk::interruption_point();
      }
      const std::size_t rows = std::min(rest.size(), std::max(between_interruptions, columns.size)) / columns.size;
      member.read_columns(first, columns, rest.first(rows * columns.size));
      first += rows;
      rest = rest.subspan(rows * columns.size);
    }
    work.deliver(count, out.bytes().size());
  }

  Context context;
  table::OpenMember member;
  mutable sdk::PerProcess<table::DeviceGathers> device_gathers{};
  mutable sdk::RequestQueue requests{context};
};

Table::Table(const Context& context, std::string_view source) : Table(open(context, source, {})) {}

Table::Table(const Context& context, std::string_view source, const RawLayout& layout)
    : Table(open(context, source, {.layout = layout})) {}

Table Table::open(const Context& context, std::string_view source, const OpenOptions& options) {
  return join(context, std::vector{std::string(source)}, options);
}

Table Table::join(const Context& context, const std::vector<std::string>& sources, const OpenOptions& options) {
  table::OpenMember member(context, sources, options, table::Use::table);
  if (member.ragged()) {
    table::refuse(sdk::printable(member.name()) +
                  ": its rows differ in length, so open it as a RaggedTable or a Dataset, or gather it into an .arrow");
  }
  return table::Internals::table_of(context, std::move(member));
}

Table table::Internals::table_of(const Context& context, OpenMember member) {
  return Table(std::shared_ptr<const Table::Shared>(new Table::Shared{context, std::move(member)}));
}

const table::OpenMember& table::Internals::member_of(const Table& table) { return table.shared_->member; }

const Context& table::Internals::context_of(const Table& table) { return table.shared_->context; }

Table Table::windows(std::uint64_t size, std::uint64_t stride) const {
  return table::Internals::table_of(shared_->context, shared_->member.windows(size, stride));
}

Table Table::astype(const DType& dtype) const {
  return dtype == this->dtype()
             ? *this
             : table::Internals::table_of(shared_->context, shared_->member.astype(shared_->context, dtype));
}

std::vector<MemberInfo> members(const Context& context, std::string_view source) {
  return members(context, std::vector{std::string(source)});
}

std::vector<MemberInfo> members(const Context& context, const std::vector<std::string>& sources,
                                std::string_view format) {
  std::vector<table::Member> found =
      table::open_sources(context, sources, {{.format = std::string(format)}}, table::Use::listing).members;
  table::sort_naturally(found);
  std::vector<MemberInfo> members;
  std::ranges::transform(found, std::back_inserter(members), table::info_of);
  return members;
}

std::vector<std::string> Table::files() const {
  std::vector<std::string> names;
  std::ranges::transform(shared_->member.files(), std::back_inserter(names), &storage::Reader::uri);
  return names;
}

const std::string& Table::source() const noexcept { return shared_->member.name(); }

const std::string& Table::version() const noexcept { return shared_->member.version(); }

const DType& Table::dtype() const noexcept { return shared_->member.dtype(); }

const std::vector<std::uint64_t>& Table::shape() const noexcept { return shared_->member.shape(); }

std::uint64_t Table::row_bytes() const noexcept { return shared_->member.row_bytes(); }

std::string Table::explain() const { return shared_->member.explain(shared_->context, rows()); }

void Table::check(std::span<const std::int64_t> ids) const { io::check_ids(source(), rows(), ids); }

void Table::gather(std::span<const std::int64_t> ids, const Buffer& out) const {
  shared_->gather(ids, out, out.stream());
}

void Table::gather_ids(const IdBuffer& ids, const Buffer& out, void* stream) const {
  stream = stream == nullptr ? out.stream() : stream;
  shared_->gather(table::read_ids(shared_->context, ids, stream), out, stream);
}

void Table::gather_or(const IdBuffer& ids, const Values& fill, const Buffer& out, void* stream) const {
  const Context& context = shared_->context;
  const std::vector<std::byte> element =
      table::naming(source(), [&] { return table::fill_element(context, fill, dtype()); });
  stream = stream == nullptr ? out.stream() : stream;
  std::vector<std::int64_t> wanted = table::read_ids(context, ids, stream);
  if (!shared_->member.may_have_nulls() && std::ranges::find(wanted, -1) == wanted.end()) {
    shared_->gather(wanted, out, stream);
    return;
  }
  trace::Work work(shared_->member.account());
  shared_->devices().raise();
  table::fill_on_host(context, out, stream, [&](std::span<std::byte> rows) {
    table::gather_filled(shared_->member, std::move(wanted), element, rows);
  });
  work.deliver(ids.size(), out.bytes().size());
}

void Table::pool(std::span<const std::int64_t> ids, std::span<const std::int64_t> offsets, const Buffer& out,
                 const PoolOptions& options) const {
  trace::Work work(shared_->member.account());
  shared_->devices().raise();
  table::fill_on_host(shared_->context, out, out.stream(), [&](std::span<std::byte> results) {
    table::pool(shared_->context, shared_->member, ids, offsets, results, options);
  });
  work.deliver(ids.size(), ids.size() * row_bytes());
}

DType Table::pooled_dtype() const { return table::pooled_dtype(dtype()); }

void Table::read(std::uint64_t first, std::uint64_t count, const Buffer& out) const {
  shared_->read(first, count, {0, row_bytes()}, out);
}

void Table::read_columns(std::uint64_t first, std::uint64_t count, Columns columns, const Buffer& out) const {
  shared_->read(first, count, shared_->bytes_of(columns), out);
}

void Table::gather_columns(std::span<const std::int64_t> ids, Columns columns, const Buffer& out) const {
  trace::Work work(shared_->member.account());
  shared_->devices().raise();
  require_host(out, "gather_columns");
  const auto [offset, size] = shared_->bytes_of(columns);
  shared_->member.gather_columns(RowBatch(source(), rows(), size, ids, out.bytes()), offset);
  work.deliver(ids.size(), out.bytes().size());
}

void Table::pin(const accelerator::Device& device, const IdBuffer& hot) const {
  const trace::Work work(shared_->member.account());
  shared_->devices().pin(device, hot);
}

std::uint64_t Table::enqueue(const IdBuffer& ids, const Buffer& out, void* stream) const {
  trace::Work work(shared_->member.account());
  const std::uint64_t number = shared_->devices().enqueue(ids, out, stream == nullptr ? out.stream() : stream);
  work.deliver(ids.size(), out.bytes().size());
  return number;
}

void Table::synchronize() const {
  const trace::Work work(shared_->member.account());
  const trace::Wait wait(trace::Cause::device);
  shared_->devices().synchronize();
}

std::uint64_t Table::finished() const { return shared_->devices().finished(); }

Request Table::gather_async(std::span<const std::int64_t> ids, const Buffer& out) const {
  if (accelerator::is_per_thread(out.stream())) {
    throw Error(Code::invalid_argument, "gather_async runs on another thread, so it cannot use the per-thread stream");
  }
  return shared_->requests.start(
      shared_->context, [table = *this, ids = std::vector(ids.begin(), ids.end()), out] { table.gather(ids, out); });
}

Request Table::prefetch(std::span<const std::int64_t> ids) const {
  return shared_->requests.start(shared_->context, [table = *this, ids = std::vector(ids.begin(), ids.end())] {
    const table::OpenMember& member = table.shared_->member;
    const trace::Work work(member.account());
    if (const RowBatch batch(member.name(), member.rows(), member.row_bytes(), ids); batch.bytes() != 0) {
      table::naming(member.name(), [&] { member.source()->prefetch(batch); });
    }
  });
}

}  // namespace tenon
