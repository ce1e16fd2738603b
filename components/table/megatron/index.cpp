#include "index.hpp"

#include <algorithm>
#include <atomic>
#include <bit>

#include <fmt/core.h>

#include <tenon/sdk/file_rows.hpp>
#include <tenon/sdk/table_parts.hpp>
#include <tenon/sdk/wait.hpp>

#include "token_type.hpp"

namespace tenon::table::megatron {
namespace {

constexpr std::uint64_t header_bytes = 34;

/// Three arrays follow the header. A document is a run of sequences, which is mostly just one.
struct Index {
  storage::Reader file;
  io::Rows lengths;    ///< Of each sequence, in tokens.
  io::Rows starts;     ///< Of each sequence, in bytes.
  io::Rows documents;  ///< Each one's first sequence, and then the number of sequences.

  /// Each number of `starts` and then of `documents`, together with the next.
  [[nodiscard]] io::Rows pairs() const {
    return {starts.offset, sizeof(ValueRange), starts.count + documents.count - 1, 8};
  }

  template <class T>
  [[nodiscard]] std::vector<T> read(const io::Rows& array, std::span<const std::int64_t> ids) const {
    std::vector<T> values(ids.size());
    file.gather(array, ids, std::as_writable_bytes(std::span(values)));
    return values;
  }

  template <class T>
  [[nodiscard]] std::vector<T> read(const io::Rows& array, std::uint64_t first, std::size_t count) const {
    std::vector<T> values(count);
    file.read(array.offset + first * sizeof(T), std::as_writable_bytes(std::span(values)));
    return values;
  }

  /// Of `starts` or `documents`.
  [[nodiscard]] std::uint64_t leading_zeros(const io::Rows& array) const {
    constexpr std::uint64_t step = 512;
    for (std::uint64_t first = 0; first < array.count; first += step) {
      const auto some = read<std::uint64_t>(array, first, std::min(step, array.count - first));
      if (const auto found = std::ranges::find_if(some, std::identity()); found != some.end()) {
        return first + static_cast<std::uint64_t>(found - some.begin());
      }
    }
    return array.count;
  }

  /// Whether document i is sequence i, and each sequence starts where the one before has ended. It reads all of it.
  [[nodiscard]] bool is_plain(std::uint64_t token_bytes) const {
    constexpr std::uint64_t step = 1U << 15U;
    bool is_so = documents.count == lengths.count + 1;
    for (std::uint64_t first = 0, end = 0; is_so && first < lengths.count; first += step) {
      sdk::interruption_point();
      const std::size_t count = std::min(step, lengths.count - first);
      const auto some_lengths = read<std::uint32_t>(lengths, first, count);
      const auto some_starts = read<std::uint64_t>(starts, first, count);
      const auto some_documents = read<std::uint64_t>(documents, first, count);
      for (std::size_t i = 0; i < count; end += some_lengths[i++] * token_bytes) {
        is_so &= some_documents[i] == first + i && some_starts[i] == end;
      }
    }
    return is_so;
  }
};

Index read_index(HeaderReader& header) {
  if (const auto version = header.number<std::uint64_t>(9); version != 1) {
    refuse(fmt::format("it is a Megatron index of version {}, but only version 1 is known", version));
  }
  const io::Rows lengths{header_bytes, 4, header.number<std::uint64_t>(18)};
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

class DocumentRanges final : public FileRows {
 public:
  DocumentRanges(const Context& context, const Index& index, std::uint64_t token_bytes, std::uint64_t tokens)
      : FileRows(index.file),
        index_(index),
        pairs_(plain_rows(context, index.file, index.pairs())),
        token_bytes_(token_bytes),
        tokens_(tokens) {}

  // Once an eighth of the documents have been asked for, reading the whole index once is worth the lookups it may save.
  void gather(const RowBatch& batch) const override {
    const std::uint64_t due = index_.documents.count / 8;
    if (const std::uint64_t before = asked_.fetch_add(batch.size()); before <= due && before + batch.size() > due) {
      is_plain_ = index_.is_plain(token_bytes_);
    }
    is_plain_ ? gather_plain(batch) : gather_any(batch);
  }

 private:
  [[nodiscard]] std::uint64_t offset_of(std::uint64_t row) const override {
    const io::Rows& array = is_plain_ ? index_.starts : index_.documents;
    return array.start(static_cast<std::int64_t>(row));
  }

  void gather_plain(const RowBatch& batch) const {
    pairs_->gather(batch);
    const auto shift = static_cast<unsigned>(std::countr_zero(token_bytes_));
    const auto last = static_cast<std::int64_t>(index_.starts.count - 1);  // No start follows its own.
    const RowBatch::Targets target = batch.targets();
    for (std::size_t i = 0; const std::int64_t id : batch.ids()) {
      const ValueRange bytes = load_range(target(i));
      store_range({bytes.begin >> shift, id == last ? tokens_ : bytes.end >> shift}, 0, tokens_, target(i++));
    }
  }

  /// A sequence must end where the next starts, which shows a hole of zeros in any of the three arrays.
  void gather_any(const RowBatch& batch) const {
    std::vector<ValueRange> documents(batch.size());
    pairs_->gather(batch.into(std::as_writable_bytes(std::span(documents))).shifted(index_.starts.count));
    std::vector<std::int64_t> sequences;
    for (std::size_t i = 0; const auto& [first, end] : documents) {
      if (first > end || end > index_.lengths.count) {
        refuse("it is damaged: a document's sequences go backwards, or lead past the last");
      }
      require_start(batch.ids()[i++], first == 0, documents_at_zero_);
      for (std::uint64_t sequence = first; sequence < end; ++sequence) {
        sequences.push_back(static_cast<std::int64_t>(sequence));
      }
    }
    const auto lengths = index_.read<std::uint32_t>(index_.lengths, sequences);
    const auto extents = index_.read<ValueRange>(index_.pairs(), sequences);
    for (std::size_t i = 0; i < sequences.size(); ++i) {
      const bool is_last = static_cast<std::uint64_t>(sequences[i]) + 1 == index_.lengths.count;
      if (extents[i].begin + lengths[i] * token_bytes_ != (is_last ? tokens_ * token_bytes_ : extents[i].end)) {
        refuse("it is damaged: the length of a sequence contradicts where the next one starts");
      }
      require_start(sequences[i], extents[i].begin == 0, sequences_at_zero_);
    }
    for (std::size_t i = 0, next = 0; i < batch.size(); ++i) {
      const std::size_t last = next + (documents[i].end - documents[i].begin);
      const std::uint64_t begin = next == last ? 0 : extents[next].begin / token_bytes_;
      const std::uint64_t end = next == last ? 0 : extents[last - 1].begin / token_bytes_ + lengths[last - 1];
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

  Index index_;
  std::shared_ptr<const RowSource> pairs_;
  std::uint64_t token_bytes_;
  std::uint64_t tokens_;
  std::uint64_t documents_at_zero_ = index_.leading_zeros(index_.documents);
  std::uint64_t sequences_at_zero_ = index_.leading_zeros(index_.starts);
  mutable std::atomic<std::uint64_t> asked_ = 0;
  mutable std::atomic<bool> is_plain_ = false;
};

}  // namespace

Member documents_of(const Context& context, HeaderReader header, const storage::Reader& tokens, const DType* given) {
  const Index index = read_index(header);
  const DType type = type_of(header, index, tokens, given);
  Member documents{"", type, {tokens.size() / type.size()}, {{tokens}}};
  documents.ragged = {index.documents.count - 1,
                      std::make_shared<DocumentRanges>(context, index, type.size(), documents.shape.front())};
  return documents;
}

}  // namespace tenon::table::megatron
