#include "utils/tenon/gather.hpp"

#include <algorithm>
#include <cstring>

#include <fmt/core.h>

#include <tenon/sdk/batch_checks.hpp>
#include <tenon/sdk/limits.hpp>
#include <tenon/sdk/mapping.hpp>
#include <tenon/sdk/npy.hpp>
#include <tenon/sdk/text.hpp>

#include "config.h"
#include "utils/tenon/arrow_file.hpp"
#include "utils/tenon/destination.hpp"
#include "utils/tenon/id_file.hpp"
#include "utils/tenon/identity.hpp"
#include "utils/tenon/tree.hpp"

namespace tenon::cli {
namespace {

void refuse_to_replace(const Context& context, const std::string& input, const std::string& output) {
  if (is_same_object(context, input, output)) {
    throw Error(Code::invalid_argument,
                fmt::format("the output {} is the input {}; choose another name", shown(output), shown(input)));
  }
}

/// The rest is for the batch's plan, the queues' buffers, and the output's pages until they are on the disk.
std::uint64_t default_buffer_bytes() {
  constexpr std::uint64_t least = 1U << 20U;
  constexpr std::uint64_t most = 1U << 30U;
  return std::clamp(sdk::available_memory() / 4, least, most);
}

void write_rows(const Table& table, std::span<const std::int64_t> ids, const std::optional<Fill>& fill,
                std::uint64_t buffer_bytes, const std::optional<accelerator::Device>& device, Destination& out) {
  if (ids.empty() || table.row_bytes() == 0) {
    return;
  }
  constexpr std::uint64_t bytes_per_id = 32;  // What planning takes, which for narrow rows is more than they do.
  const std::size_t batch =
      std::clamp<std::size_t>(buffer_bytes / std::max(table.row_bytes(), bytes_per_id), 1, ids.size());
  const auto buffer = sdk::Mapping::scratch(batch * table.row_bytes());
  if (!buffer) {
    throw Error(Code::out_of_memory, fmt::format("no memory for {} rows at once; give a smaller --buffer", batch));
  }
  const accelerator::Memory on_device = device ? device->allocate(buffer.bytes().size()) : accelerator::Memory();
  for (std::size_t first = 0; first < ids.size(); first += batch) {
    const auto some = ids.subspan(first, std::min(batch, ids.size() - first));
    const auto rows = buffer.bytes().first(some.size() * table.row_bytes());
    const Buffer into = device ? Buffer::on_device(on_device.data(), rows.size()) : Buffer(rows);
    fill ? table.gather_or(some, values_of(*fill), into) : table.gather(some, into);
    if (device) {
      device->copy(rows.data(), on_device.data(), rows.size());
    }
    out.write(rows);
  }
}

/// For `count` of the table's rows, in that type.
std::string header_for(const Table& table, std::vector<std::uint64_t> count, const DType& dtype) {
  count.insert(count.end(), table.shape().begin() + 1, table.shape().end());
  return npy::format_header(dtype, count);
}

void write_bags(const Context& context, const Table& table, const Ids& ids, const GatherOptions& options,
                Pooling mode) {
  refuse_to_replace(context, options.offsets, options.output);
  const std::vector<std::int64_t> offsets = load_ids(context, options.offsets).values;
  const DType dtype = options.as.value_or(table.pooled_dtype());
  const std::uint64_t bags = std::max<std::size_t>(offsets.size(), 1) - 1;
  std::vector<std::byte> results(bags * (table.row_bytes() / table.dtype().size()) * dtype.size());
  table.pool(ids.values, offsets, results, {.mode = mode, .dtype = dtype});
  const std::string header = header_for(table, {bags}, dtype);
  Destination out(context, options.output, {.expected_size = header.size() + results.size()});
  out.write(std::as_bytes(std::span(header)));
  out.write(results);
  out.commit();
}

/// `source` is a table or a dataset.
template <class Source>
Ids checked_ids(const Context& context, const GatherOptions& options, const Source& source) {
  Ids ids = load_ids(context, options.ids);
  std::vector<std::int64_t> present(options.fill ? ids.values.size() : 0);
  std::ranges::replace_copy(std::span(ids.values).first(present.size()), present.begin(), -1, 0);
  io::check_ids(source.source(), source.rows(), options.fill ? present : ids.values);
  for (const std::string& file : source.files()) {
    refuse_to_replace(context, file, options.output);
  }
  refuse_to_replace(context, options.ids == "-" ? "/dev/stdin" : options.ids, options.output);
  if (!means_stdout(options.output) && kind_at(context, options.output) == storage::Kind::directory) {
    throw Error(Code::invalid_argument, fmt::format("cannot write {}: it is a directory", shown(options.output)));
  }
  return ids;
}

void gather_arrow([[maybe_unused]] const Context& context, const GatherOptions& options) {
  const std::string_view option = options.choose_device             ? "--device"
                                  : options.as                      ? "--as"
                                  : options.fill                    ? "--fill"
                                  : options.pool                    ? "--pool"
                                  : !options.opening.scales.empty() ? "--scales"
                                                                    : "";
  if (!option.empty()) {
    throw Error(Code::invalid_argument, fmt::format("{} is for a .npy, and not for an Arrow file", option));
  }
#ifdef HAVE_FLATBUFFERS
  const Dataset dataset =
      options.opening.layout
          ? Dataset(Table::join(context, options.sources, options.opening))
          : Dataset::join(context, options.sources, {.members = options.members, .format = options.opening.format});
  const Ids ids = checked_ids(context, options, dataset);
  for (const MemberInfo& member : dataset.members()) {
    if (!member.problem.empty()) {
      context.log("table").warn(fmt::format("{} is left out: {}", sdk::quote(member.name), member.problem));
    }
  }
  Destination out(context, options.output);
  write_arrow_file(dataset, ids.values, options.buffer_bytes.value_or(default_buffer_bytes()), out);
  out.commit();
#else
  throw Error(Code::unavailable, "this Tenon was built without FlatBuffers, so it cannot write Arrow files");
#endif
}

void gather_npy(const Context& context, const GatherOptions& options) {
  if (options.members.size() > 1) {
    throw Error(Code::invalid_argument, "a .npy holds one array; for several members, give -o FILE.arrow");
  }
  OpenOptions opening = options.opening;
  opening.member = options.members.empty() ? "" : options.members.front();
  const Table stored = Table::join(context, options.sources, opening);
  const Ids ids = checked_ids(context, options, stored);
  if (options.pool) {
    write_bags(context, stored, ids, options, *options.pool);
    return;
  }
  const Table table = stored.astype(options.as.value_or(stored.dtype()));
  const auto device = options.choose_device ? std::optional(options.choose_device(context)) : std::nullopt;
  const std::string header = header_for(table, ids.shape, table.dtype());
  Destination out(context, options.output, {.expected_size = header.size() + ids.values.size() * table.row_bytes()});
  out.write(std::as_bytes(std::span(header)));
  write_rows(table, ids.values, options.fill, options.buffer_bytes.value_or(default_buffer_bytes()), device, out);
  out.commit();
}

}  // namespace

void refuse_shell_order(const std::vector<std::string>& sources) {
  const auto is_misplaced = [](const std::string& one, const std::string& next) {
    return one < next && strverscmp(one.c_str(), next.c_str()) > 0;
  };
  if (const auto it = std::ranges::adjacent_find(sources, is_misplaced); it != sources.end()) {
    throw Error(
        Code::invalid_argument,
        fmt::format(
            "{} comes before {}, as a shell sorts them; put the pattern in quotes to take the parts by their numbers",
            shown(*it), shown(*std::next(it))));
  }
}

void gather(const Context& context, const GatherOptions& options) {
  if (means_stdout(options.output) && stdout_is_terminal()) {
    throw Error(Code::invalid_argument, "a .npy is not for a terminal; redirect stdout, or give -o FILE");
  }
  refuse_shell_order(options.sources);
  const std::string name = sdk::lower(options.output);
  if (name.ends_with(".parquet")) {
    throw Error(Code::invalid_argument, "it writes no Parquet; give -o FILE.arrow or -o FILE.npy");
  }
  (name.ends_with(".arrow") || name.ends_with(".feather") ? gather_arrow : gather_npy)(context, options);
}

}  // namespace tenon::cli
