#include <bit>
#include <map>
#include <numeric>

#include <tenon/base/error.hpp>
#include <tenon/io/parts.hpp>

namespace tenon {

Parts::Parts(std::vector<std::uint64_t> bounds) : bounds_(std::move(bounds)) {
  if (bounds_.empty() || bounds_.front() != 0 || bounds_.back() > INT64_MAX || !std::ranges::is_sorted(bounds_)) {
    throw Error(Code::invalid_argument, "the bounds of a table's parts must rise from 0 to its number of rows");
  }
  const std::size_t guesses = std::min<std::size_t>(16 * size(), size() + (1U << 16U));
  shift_ = static_cast<unsigned>(std::bit_width(rows() / (guesses + 1)));
  std::uint32_t part = 0;
  for (std::uint64_t row = 0; row < rows(); row += std::uint64_t{1} << shift_) {
    while (bounds_[part + 1] <= row) {
      ++part;
    }
    guesses_.push_back(part);
  }
  guesses_.push_back(static_cast<std::uint32_t>(size() - 1));
}

std::size_t Parts::search(std::uint64_t row) const {
  const auto first = bounds_.begin() + guesses_[row >> shift_] + 1;
  const auto last = bounds_.begin() + guesses_[(row >> shift_) + 1] + 1;
  return static_cast<std::size_t>(std::upper_bound(first, last, row) - bounds_.begin()) - 1;
}

std::vector<std::pair<std::size_t, RowBatch>> Parts::split(const RowBatch& batch) const {
  if (batch.row_count() > rows()) {
    throw Error(Code::invalid_argument, "the batch was made for more rows than the parts have");
  }
  if (size() == 1) {
    return {{0, batch}};
  }
  std::vector<std::uint32_t> owner_of(batch.size());
  std::vector<std::size_t> starts(bounds_.size());
  for (std::size_t i = 0; i < batch.size(); ++i) {
    owner_of[i] = static_cast<std::uint32_t>(part_of(static_cast<std::uint64_t>(batch.ids()[i])));
    ++starts[owner_of[i] + 1];
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<std::int64_t> ids(batch.size());
  std::vector<std::byte*> places(batch.size());
  std::vector<std::size_t> next = starts;
  const bool has_targets = !batch.is_contiguous() || batch.out_ != nullptr;
  for (std::size_t i = 0; i < batch.size(); ++i) {
    const std::size_t at = next[owner_of[i]]++;
    ids[at] = batch.ids()[i] - static_cast<std::int64_t>(bounds_[owner_of[i]]);
    places[at] = has_targets ? batch.target(i) : nullptr;
  }
  RowBatch all = batch;
  all.keep(std::move(ids), std::move(places));
  std::vector<std::pair<std::size_t, RowBatch>> shares;
  for (std::size_t part = 0; part < size(); ++part) {
    if (const std::size_t count = starts[part + 1] - starts[part]) {
      all.row_count_ = rows_in(part);
      shares.emplace_back(part, all.slice(starts[part], count));
    }
  }
  return shares;
}

std::vector<std::pair<std::size_t, std::vector<io::Read>>> Parts::split(std::span<const io::Read> ranges,
                                                                        std::uint64_t row_bytes) const {
  std::map<std::size_t, std::vector<io::Read>> shares;
  for (const io::Read& range : ranges) {
    cut(range, row_bytes, [&](std::size_t part, const io::Read& piece) { shares[part].push_back(piece); });
  }
  return {std::move_iterator(shares.begin()), std::move_iterator(shares.end())};
}

}  // namespace tenon
