#include "frameworks/table/open_member.hpp"

#include <algorithm>

#include <tenon/sdk/fields.hpp>
#include <tenon/sdk/sha256.hpp>
#include <tenon/sdk/text.hpp>
#include <tenon/sdk/wait.hpp>

#include "frameworks/table/cache/cached_rows.hpp"
#include "frameworks/table/rows/subset_rows.hpp"

namespace tenon::table {

OpenMember::OpenMember(const Context& context, std::span<const std::string> sources, const OpenOptions& options,
                       Use use)
    : OpenMember(context, open_sources(context, sources, options, use), options) {}

OpenMember::OpenMember(const Context& context, OpenSource opened, const OpenOptions& options)
    : name_(std::move(opened.name)),
      files_(std::move(opened.files)),
      member_(std::move(opened.members.front())),
      row_bytes_(row_bytes_of(member_)) {
  member_.source = rows_of(context, member_);
  cached_ = with_cache(context, member_.source, layout());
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
    member_.segments.clear();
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
  ranges.cached_ = with_cache(context, ragged.ranges, ranges.layout());
  return ranges;
}

void OpenMember::gather(const RowBatch& batch) const {
  if (batch.bytes() != 0) {
    naming(name_, [&] { cached_->gather(batch); });
  }
}

void OpenMember::read(std::span<const io::Read> ranges) const {
  std::vector<io::Read> wanted;
  std::ranges::copy_if(ranges, std::back_inserter(wanted), [](const io::Read& it) { return !it.into.empty(); });
  if (!wanted.empty()) {
    naming(name_, [&] { member_.source->read(layout(), wanted); });
  }
}

void OpenMember::read_rows(const LazyRanges& ranges) const {
  naming(name_, [&] {
    if (!read_if_cached(*member_.source, ranges)) {
      if (const std::vector<io::Read> all = ranges.find(0, ranges.count); !all.empty()) {
        cached_->read(layout(), all);
      }
    }
  });
}

// In pieces that several threads can copy, and that are too large to be taken for rows.
void OpenMember::read_through(std::uint64_t offset, std::span<std::byte> into) const {
  constexpr std::size_t piece = 512U << 10U;
  const std::size_t step = segments().empty() ? 16U << 20U : 256U << 20U;
  const bool is_small = into.size() <= 2 * piece;
  for (std::size_t done = 0; done < into.size();) {
    sdk::interruption_point();
    std::vector<io::Read> ranges;
    for (const std::size_t end = std::min(done + step, into.size()); done < end; done += ranges.back().into.size()) {
      ranges.push_back({offset + done, into.subspan(done, std::min(piece, end - done))});
    }
    naming(name_, [&] { (is_small ? cached_ : member_.source)->read(layout(), ranges); });
  }
}

}  // namespace tenon::table
