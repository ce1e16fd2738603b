#include "index.hpp"

#include <algorithm>
#include <bit>

#include <fmt/core.h>

#include <tenon/sdk/copiers.hpp>
#include <tenon/sdk/file_rows.hpp>
#include <tenon/sdk/value_ranges.hpp>

#include "token_type.hpp"

namespace tenon::table::megatron {
namespace {

/// Three arrays follow the header. A document is a run of sequences, which is mostly just one.
struct Index {
  storage::Reader file;
  io::Rows lengths;    ///< Of each sequence, in tokens.
  io::Rows starts;     ///< Of each sequence, in bytes.
  io::Rows documents;  ///< Each one's first sequence, and then the number of sequences. fairseq has none.
  std::uint64_t last_start = 0;

  /// Of `starts` or `documents`.
  [[nodiscard]] std::uint64_t leading_zeros(const io::Rows& array) const {
    constexpr std::uint64_t step = 512;
    for (std::uint64_t first = 0; first < array.count; first += step) {
      std::vector<std::uint64_t> some(std::min(step, array.count - first));
      file.read(array.offset + first * array.bytes, std::as_writable_bytes(std::span(some)));
      if (const auto found = std::ranges::find_if(some, std::identity()); found != some.end()) {
        return first + static_cast<std::uint64_t>(found - some.begin());
      }
    }
    return array.count;
  }
};

Index read_index(HeaderReader& header) {
  if (const auto version = header.number<std::uint64_t>(9); version != 1) {
    refuse(fmt::format("it is a Megatron index of version {}, but only version 1 is known", version));
  }
  const auto count = header.number<std::uint64_t>(18);
  if (const io::Rows lengths{26, 4, count}, starts{lengths.end(), 8, count}; starts.end() == header.file().size()) {
    return {header.file(), lengths, starts, {0, 8, 0}};
  }
  const io::Rows lengths{34, 4, count};
  const io::Rows starts{lengths.end(), 8, lengths.count};
  const io::Rows documents{starts.end(), 8, header.number<std::uint64_t>(26)};
  if (documents.count == 0 || documents.end() > header.file().size()) {
    refuse(fmt::format("it is truncated or damaged: {} bytes cannot index {} sequences", header.file().size(),
                       lengths.count));
  }
  if (header.number<std::uint64_t>(documents.offset) != 0 ||
      header.number<std::uint64_t>(documents.end() - 8) != lengths.count) {
    refuse("its documents do not take in all its sequences; end_document() was not called after the last one");
  }
  return {header.file(), lengths, starts, documents};
}

/// Only a sequence with tokens shows their size.
DType type_of(HeaderReader& header, const Index& index, const storage::Reader& tokens, const DType* given) {
  constexpr std::uint64_t most_empty = 4096;
  std::uint64_t start = 0;
  std::uint64_t length = 0;
  for (std::uint64_t back = 1; length == 0 && back <= std::min(index.lengths.count, most_empty); ++back) {
    start = header.number<std::uint64_t>(index.starts.end() - 8 * back);
    length = header.number<std::uint32_t>(index.lengths.end() - 4 * back);
  }
  return token_type(header.number<std::uint8_t>(17), given, tokens, start, length);
}

template <class T>
std::unique_ptr<T[]> gathered(const io::Executor& array, const RowBatch& batch) {
  auto values = std::make_unique_for_overwrite<T[]>(batch.size());
  array.gather(batch.into(std::as_writable_bytes(std::span(values.get(), batch.size()))));
  return values;
}

class DocumentRanges final : public FileRows {
 public:
  DocumentRanges(const Context& context, const Index& index, std::uint64_t token_bytes, std::uint64_t tokens)
      : FileRows(index.file),
        documents_(context, layout_of({index.documents.offset, sizeof(ValueRange),
                                       std::max<std::uint64_t>(index.documents.count, 1) - 1, 8})),
        starts_(context, layout_of({index.starts.offset, sizeof(ValueRange),
                                    std::max<std::uint64_t>(index.starts.count, 1) - 1, 8})),
        copiers_(&context.state<io::Copiers>()),
        last_start_(index.last_start),
        lengths_(context, layout_of(index.lengths)),
        sequences_(index.lengths.count),
        token_shift_(static_cast<unsigned>(std::countr_zero(token_bytes))),
        tokens_(tokens),
        documents_at_zero_(index.leading_zeros(index.documents)),
        sequences_at_zero_(index.leading_zeros(index.starts)) {}

  void gather(const RowBatch& batch) const override {
    if (documents_.layout().traits.rows == 0) {
      std::vector<ValueRange> alone;
      for (const std::int64_t id : batch.ids()) {
        alone.push_back({static_cast<std::uint64_t>(id), static_cast<std::uint64_t>(id) + 1});
      }
      find_tokens(batch, reinterpret_cast<const std::byte*>(alone.data()));
      return;
    }
    const auto documents = gathered<ValueRange>(documents_, batch);
    copiers_->share(batch.size(), sizeof(ValueRange), [&](std::size_t first, std::size_t last) {
      find_tokens(batch.slice(first, last - first), reinterpret_cast<const std::byte*>(&documents[first]));
    });
  }

 private:
  [[nodiscard]] std::shared_ptr<const io::Layout> layout_of(const io::Rows& array) const {
    return io::plain_layout({{file().chunk(), array}}, array.bytes);
  }

  /// In bytes. No start follows the last one.
  [[nodiscard]] std::unique_ptr<ValueRange[]> extents_of(std::span<const std::int64_t> sequences) const {
    const auto last = static_cast<std::int64_t>(sequences_ - 1);
    std::vector<std::int64_t> others;
    if (std::ranges::count(sequences, last) != 0) {
      std::ranges::replace_copy(sequences, std::back_inserter(others), last, 0);
    }
    auto extents = last == 0
                       ? std::make_unique<ValueRange[]>(sequences.size())
                       : gathered<ValueRange>(starts_, RowBatch("", starts_.layout().traits.rows, sizeof(ValueRange),
                                                                others.empty() ? sequences : others));
    for (std::size_t i = 0; i < others.size(); ++i) {
      extents[i] = sequences[i] == last ? ValueRange{last_start_, tokens_ << token_shift_} : extents[i];
    }
    return extents;
  }

  /// `documents` has the range of sequences of each row of the batch. A sequence must end where the next starts, which
  /// shows a hole of zeros in any of the three arrays.
  void find_tokens(const RowBatch& batch, const std::byte* documents) const {
    std::vector<std::int64_t> sequences;
    sequences.reserve(batch.size());
    for (std::size_t i = 0; i < batch.size(); ++i) {
      const auto [first, end] = load_range(documents + i * sizeof(ValueRange));
      if (first > end || end > sequences_) {
        refuse("it is damaged: a document's sequences go backwards, or lead past the last");
      }
      require_start(batch.ids()[i], first == 0, std::max<std::uint64_t>(documents_at_zero_, 1));
      for (std::uint64_t sequence = first; sequence < end; ++sequence) {
        sequences.push_back(static_cast<std::int64_t>(sequence));
      }
    }
    const auto lengths = gathered<std::uint32_t>(lengths_, RowBatch("", sequences_, 4, sequences));
    const auto extents = extents_of(sequences);
    for (std::size_t i = 0; i < sequences.size(); ++i) {
      if (extents[i].begin + (std::uint64_t{lengths[i]} << token_shift_) != extents[i].end) {
        refuse("it is damaged: the length of a sequence contradicts where the next one starts");
      }
      require_start(sequences[i], extents[i].begin == 0, sequences_at_zero_);
    }
    for (std::size_t i = 0, next = 0; i < batch.size(); ++i) {
      const ValueRange document = load_range(documents + i * sizeof(ValueRange));
      const std::size_t last = next + (document.end - document.begin);
      const std::uint64_t begin = next == last ? 0 : extents[next].begin >> token_shift_;
      const std::uint64_t end = next == last ? 0 : (extents[last - 1].begin >> token_shift_) + lengths[last - 1];
      store_range({begin, end}, 0, INT64_MAX, batch.target(i));
      next = last;
    }
  }

  /// Only those that follow nothing but empty ones start at 0.
  static void require_start(std::int64_t position, bool is_zero, std::uint64_t leading_zeros) {
    if (is_zero && static_cast<std::uint64_t>(position) >= leading_zeros) {
      refuse("it is damaged: it has zeros in its middle, as a download that was broken off leaves them");
    }
  }

  io::Executor documents_;  // Each number together with the next.
  io::Executor starts_;     // The same.
  io::Copiers* copiers_;
  std::uint64_t last_start_;
  io::Executor lengths_;
  std::uint64_t sequences_;
  unsigned token_shift_;
  std::uint64_t tokens_;
  std::uint64_t documents_at_zero_;
  std::uint64_t sequences_at_zero_;
};

}  // namespace

std::vector<Member> members_of(const Context& context, const Location& location, const storage::Reader& tokens) {
  HeaderReader header(*location.file, location.head);
  Index index = read_index(header);
  index.last_start = index.starts.count == 0 ? 0 : header.number<std::uint64_t>(index.starts.end() - 8);
  const DType type = type_of(header, index, tokens, location.layout == nullptr ? nullptr : &location.layout->dtype);
  std::vector<Member> members;
  const auto add = [&](const char* name) {
    Member& member = members.emplace_back(Member{name, type, {tokens.size() / type.size()}, {{tokens}}});
    member.ragged = {index.documents.count == 0 ? index.lengths.count : index.documents.count - 1,
                     std::make_shared<DocumentRanges>(context, index, type.size(), member.shape.front())};
  };
  add("");
  if (location.use == Use::listing || !location.wants_all()) {
    index.documents.count = 0;
    add("sequences");
  }
  return members;
}

}  // namespace tenon::table::megatron
