// Layouts of any kind, one after the other.
#include <algorithm>

#include <tenon/io/layout.hpp>
#include <tenon/io/parts.hpp>

namespace tenon::io {
namespace {

using Layouts = std::vector<std::shared_ptr<const Layout>>;

Layout::Traits traits_of(const Layouts& parts) {
  Layout::Traits traits{
      .row_bytes = parts.front()->traits.row_bytes, .chunks = 0, .is_local = true, .allows_caching = true};
  for (const auto& part : parts) {
    traits.rows += part->traits.rows;
    traits.chunks += part->traits.chunks;
    traits.is_local &= part->traits.is_local || part->traits.rows == 0;
    traits.allows_caching &= part->traits.allows_caching;
    traits.cuts_rows |= part->traits.cuts_rows;
  }
  return traits;
}

std::vector<std::uint64_t> bounds_of(const Layouts& parts) {
  std::vector<std::uint64_t> bounds{0};
  for (const auto& part : parts) {
    bounds.push_back(bounds.back() + part->traits.rows);
  }
  return bounds;
}

class Joined final : public Layout {
 public:
  explicit Joined(Layouts layouts)
      : Layout(traits_of(layouts)), layouts_(std::move(layouts)), parts_(bounds_of(layouts_)) {}

  void locate(std::span<const Wanted> rows, Columns columns, const Visitor& visit) const override {
    std::vector<Wanted> share;
    for (std::size_t i = 0; i < rows.size(); share.clear()) {
      const std::size_t part = parts_.part_of(rows[i].row);
      for (; i < rows.size() && rows[i].row - parts_.first_row(part) < parts_.rows_in(part); ++i) {
        share.push_back({rows[i].row - parts_.first_row(part), rows[i].target});
      }
      layouts_[part]->locate(share, columns, visit);
    }
  }

  void locate_run(Wanted first, std::uint64_t count, Columns columns, const Visitor& visit) const override {
    const Read range{first.row * columns.size, {first.target, count * columns.size}};
    parts_.cut(range, columns.size,
               [&](std::size_t part, const Read& some) { layouts_[part]->locate_ranges({&some, 1}, columns, visit); });
  }

  [[nodiscard]] ChunkRange find(std::uint64_t offset) const override {
    const std::size_t part = parts_.part_of(offset / traits.row_bytes);
    return layouts_[part]->find(offset - parts_.first_row(part) * traits.row_bytes);
  }

  void add_extents(std::uint64_t first, std::uint64_t last, std::vector<ChunkRange>& extents) const override {
    for (std::size_t part = parts_.part_of(first); parts_.first_row(part) < last; ++part) {
      if (const std::uint64_t start = parts_.first_row(part); parts_.rows_in(part) != 0) {
        layouts_[part]->add_extents(first - std::min(first, start), std::min(last - start, parts_.rows_in(part)),
                                    extents);
      }
    }
  }

  [[nodiscard]] std::vector<std::uint64_t> part_starts() const override {
    std::vector<std::uint64_t> starts;
    for (std::size_t part = 0; part < parts_.size(); ++part) {
      if (part != 0) {
        starts.push_back(parts_.first_row(part));
      }
      std::ranges::transform(layouts_[part]->part_starts(), std::back_inserter(starts),
                             [&](std::uint64_t start) { return parts_.first_row(part) + start; });
    }
    return starts;
  }

 private:
  Layouts layouts_;
  Parts parts_;
};

}  // namespace

std::shared_ptr<const Layout> joined_layout(Layouts parts) { return std::make_shared<Joined>(std::move(parts)); }

}  // namespace tenon::io
