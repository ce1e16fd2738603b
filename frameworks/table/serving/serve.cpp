#include <algorithm>

#include <fmt/core.h>

#include <tenon/sdk/shard_info.hpp>
#include <tenon/sdk/text.hpp>
#include <tenon/sdk/wait.hpp>
#include <tenon/storage/uri.hpp>

#include "base/launch.hpp"
#include "frameworks/table/opening/open_source.hpp"
#include "frameworks/table/serving/part.hpp"
#include "frameworks/table/serving/sources.hpp"

namespace tenon {
namespace {

using table::OpenMember;
using table::ShardInfo;

/// floor(index * rows / count), without the product.
std::uint64_t boundary(std::uint64_t rows, std::uint64_t index, std::uint64_t count) {
  return rows / count * index + rows % count * index / count;
}

std::string sample_of(const OpenMember& member) {
  constexpr std::uint64_t places = 16;
  const std::uint64_t size = member.rows() * member.row_bytes();
  const std::size_t each = std::min<std::uint64_t>(size, 256);
  std::string sample(places * each, '\0');
  std::vector<io::Read> ranges;
  for (std::uint64_t i = 0; i < places; ++i) {
    ranges.push_back(
        {boundary(size - each, i, places - 1), std::as_writable_bytes(std::span(sample)).subspan(i * each, each)});
  }
  member.read_uncached(ranges);
  return sdk::digest(sample);
}

ShardInfo describe_shard(const OpenMember& member, const ServeOptions& options) {
  ShardInfo it{.dtype = member.dtype(),
               .row_shape = {member.shape().begin() + 1, member.shape().end()},
               .part = options.shard.value_or(options.partition.value_or(Part())),
               .rows = member.rows(),
               .version = member.version(),
               .sample = sample_of(member),
               .source = sdk::digest(member.name()),
               .object = member.identity(),
               .is_ragged = member.ragged().has_value(),
               .allows_row_cache = options.preload || member.source()->allows_row_cache()};
  if (it.part.index >= it.part.count || it.part.count > table::max_parts) {
    throw Error(Code::invalid_argument, fmt::format("there is no part {} of {}: parts count from 0, up to {} of them",
                                                    it.part.index, it.part.count, table::max_parts));
  }
  if (options.shard) {
    const std::uint64_t first = boundary(it.rows, it.part.index, it.part.count);
    it.slice = {.first_row = first, .table_rows = it.rows};
    it.rows = boundary(it.rows, it.part.index + 1, it.part.count) - first;
  }
  const std::uint64_t first = it.slice ? it.slice->first_row : 0;
  for (const std::uint64_t start : options.preload ? std::vector<std::uint64_t>() : member.source()->part_starts()) {
    if (start > first && start - first < it.rows) {
      it.file_starts.push_back(start - first);
    }
  }
  if (constexpr std::size_t most_stated = 100'000; it.file_starts.size() > most_stated) {
    it.allows_row_cache = false;
    it.file_starts.clear();
  }
  return it;
}

void load(transport::Source& slice, std::span<std::byte> memory) {
  constexpr std::size_t step = 64U << 20U;
  for (std::size_t done = 0; done < memory.size(); done += step) {
    sdk::interruption_point();
    const io::Read range{done, memory.subspan(done, std::min(step, memory.size() - done))};
    slice.read({&range, 1});
  }
}

void offer(transport::Server& server, std::string_view name, const std::shared_ptr<const OpenMember>& member,
           const ServeOptions& options, std::string_view part_of = {}) {
  const ShardInfo shard = describe_shard(*member, options);
  const transport::RegionOptions described{.metadata = shard.encode(), .part_of = std::string(part_of)};
  const std::uint64_t size = shard.rows * shard.row_bytes();
  const std::uint64_t first_row = shard.slice ? shard.slice->first_row : 0;
  const auto slice = table::slice_of(member, first_row, shard.rows);
  if (options.preload) {
    server.allocate(name, size, described, [&](auto memory) { load(*slice, memory); });
  } else {
    server.expose(name, size, slice, described);
  }
}

}  // namespace

void detail::refuse_parts_left_out(const Context& context, std::span<const std::string> sources, std::uint64_t count) {
  for (const std::string& source : sources) {
    const std::string next = with_part(source, Part{count, count + 1});
    if (next != source && table::is_found(context, next)) {
      throw Error(Code::invalid_argument,
                  fmt::format("{} exists, so the table has more parts than the {} that this launch would serve; start "
                              "one rank for each part, with --partition",
                              printable(storage::Uri::parse(next).text), count));
    }
  }
}

void serve(transport::Server& server, std::string_view name, std::string_view source, const ServeOptions& options) {
  serve_joined(server, name, {std::string(source)}, options);
}

void serve_joined(transport::Server& server, std::string_view name, const std::vector<std::string>& sources,
                  const ServeOptions& options) {
  if (options.shard && options.partition) {
    throw Error(Code::invalid_argument, "a source is either cut into shards or already a partition, not both");
  }
  if (name.find('/') != std::string_view::npos) {
    throw Error(Code::invalid_argument, fmt::format("{} cannot name a table, since it holds a /", sdk::quote(name)));
  }
  std::vector<std::string> uris;
  for (const std::string& source : sources) {
    uris.push_back(detail::with_part(source, options.shard ? options.shard : options.partition));
    if (storage::Uri::parse(uris.back()).scheme == table::served_scheme) {
      throw Error(Code::invalid_argument, sdk::quote(uris.back()) + " is served already; give a path or a storage URI");
    }
  }
  server.claim(name);
  // Where there are as many parts as ranks, that number came from the launcher, which knows nothing of the files.
  if (const auto launch = options.partition ? detail::Launch::find() : std::nullopt;
      launch && launch->size == options.partition->count) {
    detail::refuse_parts_left_out(server.context(), sources, launch->size);
  }
  const auto member = std::make_shared<const OpenMember>(
      server.context(), uris, OpenOptions{.member = options.member, .layout = options.layout, .format = options.format},
      table::Use::table, table::Numbering::dense);
  if (const auto& column = member->column(); column && column->has_nulls) {
    table::refuse(sdk::printable(member->name()) + ": it has nulls, which a served table cannot give");
  }
  offer(server, name, member, options);
  if (const auto& ragged = member->ragged()) {
    offer(server, table::ranges_region(name),
          std::make_shared<const OpenMember>(member->ranges_of(server.context(), *ragged)), options, name);
  }
  if (options.shard && options.shard->count > 1) {
    const std::uint64_t checksums = table::checksums_in(member->rows() * member->row_bytes());
    server.expose(table::checksum_region(name), checksums * table::checksum_bytes, table::checksums_of(member));
  }
}

}  // namespace tenon
