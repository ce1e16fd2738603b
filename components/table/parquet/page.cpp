#include "page.hpp"

#include <endian.h>
#include <zlib.h>

#include <bit>

#include <fmt/core.h>

#include <tenon/sdk/bytes.hpp>

namespace tenon::table::parquet {
namespace {

constexpr std::uint64_t usual_header = 256;
constexpr std::uint64_t max_header = 16U << 20U;
constexpr std::uint64_t first_look = 2048;

/// Hadoop puts both sizes before each block. Some writers leave those out, and then this returns false.
bool decode_frames(const Codec& codec, ByteSpan stored, std::span<std::byte> into) try {
  while (!stored.empty()) {
    const std::size_t size = be32toh(static_cast<std::uint32_t>(take_number(stored, 4)));
    const ByteSpan block = take_bytes(stored, be32toh(static_cast<std::uint32_t>(take_number(stored, 4))));
    if (size > into.size()) {
      return false;
    }
    codec.decoder->decode_exactly({codec.name, block}, into.first(size));
    into = into.subspan(size);
  }
  return into.empty();
} catch (const Error&) {
  return false;
}

}  // namespace

ByteSpan Window::find(std::uint64_t offset, std::uint64_t size) const {
  const auto after = std::ranges::upper_bound(ahead_, offset, {}, &Stretch::offset);
  for (const Stretch* const stretch : {&last_, after == ahead_.begin() ? &last_ : &*std::prev(after)}) {
    if (offset >= stretch->offset &&
        sdk::lies_within(stretch->size, offset - stretch->offset, std::min(size, end_ - offset))) {
      return ByteSpan(stretch->bytes.get(), stretch->size).subspan(offset - stretch->offset);
    }
  }
  return {};
}

ByteSpan Window::at(std::uint64_t offset, std::uint64_t size) {
  if (offset > end_) {
    damaged("a page lies outside its column");
  }
  if (const ByteSpan found = find(offset, size); !found.empty() || size == 0 || offset == end_) {
    return found;
  }
  size = std::min(std::max(size, least_), end_ - offset);
  Stretch fresh{offset, size, std::make_unique_for_overwrite<std::byte[]>(size)};
  read_(std::array{io::Read{offset, {fresh.bytes.get(), size}}});
  last_ = std::move(fresh);
  return {last_.bytes.get(), size};
}

void Window::read(std::span<const io::ByteRange> ranges) {
  std::vector<Stretch> stretches;
  std::vector<io::Read> reads;
  for (auto [offset, size] : ranges) {
    if (offset < end_) {
      size = std::min(size, end_ - offset);
      stretches.push_back({offset, size, std::make_unique_for_overwrite<std::byte[]>(size)});
      reads.push_back({offset, {stretches.back().bytes.get(), size}});
    }
  }
  read_(reads);
  ahead_ = std::move(stretches);
}

Page::Page(Window& window, std::uint64_t offset, const Leaf& leaf, const Codec& codec)
    : window_(&window), leaf_(&leaf), codec_(&codec) {
  read_header(offset);
  stored_size_ = checked(header_.stored_size, max_page_bytes, "the stored size of a page");
  decoded_size_ = checked(header_.decoded_size, max_page_bytes, "the size of a page");
  const auto& has = header_.__isset;
  const bool is_v2 = header_.kind == thrift::PageKind::DATA_V2;
  const auto take = [this](bool is_there, const auto& own) {
    count_ = checked(is_there ? own.values : -1, max_page_values, "the number of values in a page");
    encoding_ = own.encoding;
  };
  if (is_dictionary()) {
    take(has.dictionary, header_.dictionary);
    encoding_ = encoding_ == thrift::Encoding::PLAIN_DICTIONARY ? thrift::Encoding::PLAIN : encoding_;
  } else if (is_data()) {
    is_v2 ? take(has.data_v2, header_.data_v2) : take(has.data, header_.data);
  }
  if (is_v2) {
    verbatim_size_ = checked(header_.data_v2.repetition_size, max_page_bytes, "the size of a page's levels") +
                     checked(header_.data_v2.definition_size, max_page_bytes, "the size of a page's levels");
  }
  const bool is_verbatim = codec.decoder == nullptr || (is_v2 && !header_.data_v2.is_compressed);
  if (end() > window.end() || verbatim_size_ > std::min(stored_size_, decoded_size_) ||
      (is_verbatim && stored_size_ != decoded_size_)) {
    damaged(fmt::format("the sizes of the page at offset {} do not fit", offset));
  }
  verbatim_size_ = is_verbatim ? decoded_size_ : verbatim_size_;
}

// Its statistics can make a header long, and nothing says how long.
void Page::read_header(std::uint64_t offset) {
  for (std::uint64_t size = usual_header;; size *= 16) {
    const ByteSpan bytes = window_->at(offset, size);
    if (const auto taken = parse(bytes.first(std::min(bytes.size(), max_header)), header_)) {
      body_ = offset + *taken;
      return;
    }
    if (bytes.size() >= std::min(max_header, window_->end() - offset)) {
      damaged(fmt::format("there is no page at offset {}", offset));
    }
  }
}

bool Page::may_be_verbatim() const {
  return encoding_ == thrift::Encoding::PLAIN && codec_->has_seek_points() && stored_size_ >= decoded_size_ / 8 * 7;
}

ByteSpan Page::stored() {
  const ByteSpan bytes = window_->at(body_, stored_size_).first(stored_size_);
  if (header_.__isset.crc && !is_verified_ &&
      crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()) !=
          static_cast<std::uint32_t>(header_.crc)) {
    damaged(fmt::format("the page that ends at offset {} fails its checksum (CRC)", end()));
  }
  is_verified_ = true;
  return bytes;
}

void Page::decode() {
  if (known_ == decoded_size_ || verbatim_size_ == decoded_size_) {
    stored();
    return;
  }
  ByteSpan rest = stored();
  auto bytes = std::make_unique_for_overwrite<std::byte[]>(decoded_size_);
  const std::span whole(bytes.get(), decoded_size_);
  sdk::copy_bytes(take_bytes(rest, verbatim_size_), whole);
  if (!codec_->has_hadoop_frames || !decode_frames(*codec_, rest, whole.subspan(verbatim_size_))) {
    codec_->decoder->decode_exactly({codec_->name, rest}, whole.subspan(verbatim_size_));
  }
  decoded_ = std::move(bytes);
  known_ = decoded_size_;
}

ByteSpan Page::start(std::uint64_t size) {
  if (size > decoded_size_) {
    page_too_short();
  }
  if (size > known_ && size <= verbatim_size_) {
    decoded_ = std::make_unique_for_overwrite<std::byte[]>(size);
    sdk::copy_bytes(window_->at(body_, size).first(size), {decoded_.get(), size});
    known_ = size;
  }
  for (std::uint64_t offered = first_look; size > known_ && offered < stored_size_ && !codec_->has_hadoop_frames;
       offered *= 4) {
    const std::uint64_t room = std::min(size + 4 * first_look, decoded_size_ - 1);
    const ByteSpan some = window_->at(body_, offered).first(offered);
    decoded_ = std::make_unique_for_overwrite<std::byte[]>(room);
    known_ = codec_->decoder->decode_start({codec_->name, some}, {decoded_.get(), room});
  }
  if (size > known_) {
    decode();
  }
  return {decoded_.get(), size};
}

io::ByteRange Page::level_range(std::uint64_t offset, std::uint32_t max_level, bool is_repetition) {
  if (header_.kind == thrift::PageKind::DATA_V2) {
    return {offset, static_cast<std::uint64_t>(is_repetition ? header_.data_v2.repetition_size
                                                             : header_.data_v2.definition_size)};
  }
  if (max_level == 0 || is_dictionary()) {
    return {offset, 0};
  }
  if ((is_repetition ? header_.data.repetition_encoding : header_.data.definition_encoding) != thrift::Encoding::RLE) {
    refuse("its levels have the obsolete encoding BIT_PACKED, which Tenon lacks");
  }
  ByteSpan size = start(offset + sizeof(std::uint32_t)).subspan(offset);
  return {offset + sizeof(std::uint32_t), take_number(size, sizeof(std::uint32_t))};
}

Page::Levels Page::levels() {
  const io::ByteRange repetitions = level_range(0, leaf_->max_repetition(), true);
  const io::ByteRange definitions = level_range(repetitions.offset + repetitions.size, leaf_->max_definition(), false);
  const ByteSpan bytes = start(values_offset_.emplace(definitions.offset + definitions.size));
  const auto runs = [&](io::ByteRange range, std::uint32_t max_level) {
    return Runs(bytes.subspan(range.offset, range.size), static_cast<unsigned>(std::bit_width(max_level)));
  };
  return {runs(repetitions, leaf_->max_repetition()), runs(definitions, leaf_->max_definition())};
}

std::uint64_t Page::values_offset() {
  if (!values_offset_) {
    levels();
  }
  return values_offset_.value_or(0);
}

ByteSpan Page::values() {
  decode();
  const std::uint64_t offset = values_offset();
  return (verbatim_size_ == decoded_size_ ? stored() : ByteSpan(decoded_.get(), decoded_size_)).subspan(offset);
}

std::vector<codec::SeekPoint> Page::seek_points(io::ByteRange range, std::uint64_t base) {
  constexpr std::uint64_t least_average = 1024;
  const std::uint64_t first = values_offset() + range.offset;
  const std::uint64_t size = range.size;
  if (!sdk::lies_within(decoded_size_, first, size)) {
    page_too_short();
  }
  const auto point = [&](std::uint64_t decoded, std::uint64_t stored) {
    return codec::SeekPoint{static_cast<std::uint32_t>(decoded - first),
                            static_cast<std::uint32_t>(body_ - base + stored)};
  };
  if (verbatim_size_ == decoded_size_) {
    if (header_.__isset.crc) {
      stored();
    }
    return {point(first, first)};
  }
  const auto all =
      codec_->decoder->seek_points({codec_->name, stored().subspan(verbatim_size_)}, decoded_size_ - verbatim_size_);
  if (all.empty()) {
    return {};
  }
  std::vector<codec::SeekPoint> points;
  for (auto next = std::prev(std::ranges::upper_bound(all, first - verbatim_size_, {}, &codec::SeekPoint::decoded));
       next != all.end() && (points.empty() || verbatim_size_ + next->decoded < first + size); ++next) {
    const std::uint64_t decoded = std::max(first, verbatim_size_ + next->decoded);
    points.push_back(point(decoded, next->stored + (decoded - next->decoded)));
  }
  return points.size() > size / least_average + 4 ? std::vector<codec::SeekPoint>() : points;
}

}  // namespace tenon::table::parquet
