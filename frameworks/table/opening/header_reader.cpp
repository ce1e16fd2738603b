#include <algorithm>

#include <fmt/core.h>

#include <tenon/sdk/bytes.hpp>
#include <tenon/sdk/fields.hpp>
#include <tenon/sdk/header_reader.hpp>
#include <tenon/sdk/wait.hpp>
#include <tenon/table/component.hpp>

namespace tenon::table {
namespace {

using Pieces = std::map<std::uint64_t, std::string>;

std::optional<std::string_view> find_in(const Pieces& pieces, std::uint64_t offset, std::uint64_t size) {
  auto piece = pieces.upper_bound(offset);
  if (piece == pieces.begin() || (--piece, !sdk::lies_within(piece->second.size(), offset - piece->first, size))) {
    return std::nullopt;
  }
  return std::string_view(piece->second).substr(offset - piece->first, size);
}

void read_all(const storage::Reader& file, Pieces& pieces) {
  std::vector<io::Read> ranges;
  for (auto& [offset, bytes] : pieces) {
    ranges.push_back({offset, std::as_writable_bytes(std::span(bytes))});
  }
  file.read(ranges);
}

}  // namespace

/// What has been read of a file's metadata, by this reader and by earlier ones on the node. A local file may change
/// unnoticed, so its record only says where to read, which can then be done side by side.
class HeaderReader::Record {
 public:
  explicit Record(storage::Reader file) : file_(std::move(file)) {}
  Record(const Record&) = delete;
  Record& operator=(const Record&) = delete;

  ~Record() {
    const bool was_costly = file_.file() == nullptr ? requests_ >= 2 : waited_ >= std::chrono::milliseconds(100);
    if (was_costly && std::uncaught_exceptions() == 0) {
      try {
        std::string packed;
        for (const auto& [offset, bytes] : pieces_) {
          packed += sdk::pack(offset, bytes);
        }
        file_.remember(topic, packed);
      } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next reader does without.
      }
    }
  }

  /// Most local files have less metadata than a look at the cache would cost.
  std::optional<std::string_view> find(std::uint64_t offset, std::uint64_t size) {
    constexpr std::size_t few_reads = 8;
    if (requests_ >= (file_.file() == nullptr ? 0 : few_reads) && !std::exchange(has_recalled_, true)) {
      recall();
    }
    return find_in(pieces_, offset, size);
  }

  void add(std::uint64_t offset, std::string_view bytes) {
    constexpr std::size_t most_bytes = 32U << 20U;
    if (bytes_ + bytes.size() <= most_bytes && !find_in(pieces_, offset, bytes.size())) {
      bytes_ += bytes.size() + 2 * sizeof offset;
      pieces_[offset] = bytes;
    }
  }

  template <class Request>
  void count(Request request) {
    const auto start = sdk::Clock::now();
    request();
    waited_ += sdk::Clock::now() - start;
    ++requests_;
  }

 private:
  static constexpr std::string_view topic = "metadata";

  void recall() {
    const std::string packed = file_.recall(topic).value_or("");
    Pieces recalled;
    for (sdk::Fields fields(packed); !fields.rest().empty();) {
      const std::uint64_t offset = fields.number();
      recalled[offset] = fields.text(packed.size());
    }
    if (!file_.allows_caching()) {
      read_all(file_, recalled);
    }
    std::ranges::for_each(recalled, [this](const auto& piece) { add(piece.first, piece.second); });
  }

  storage::Reader file_;
  Pieces pieces_;
  std::size_t bytes_ = 0;
  std::size_t requests_ = 0;
  sdk::Clock::duration waited_{};
  bool has_recalled_ = false;
};

HeaderReader::HeaderReader(storage::Reader file, std::string_view head)
    : file_(std::move(file)), blocks_{{0, std::string(head)}}, record_(std::make_shared<Record>(file_)) {}

const HeaderReader::Block* HeaderReader::block_with(std::uint64_t offset, std::uint64_t size) const {
  const auto found = std::ranges::find_if(blocks_, [=](const Block& block) {
    return offset >= block.offset && sdk::lies_within(block.bytes.size(), offset - block.offset, size);
  });
  return found == blocks_.end() ? nullptr : &*found;
}

bool HeaderReader::has(std::uint64_t offset, std::uint64_t size) const {
  return block_with(offset, size) != nullptr || find_in(ahead_, offset, size) || record_->find(offset, size);
}

std::string HeaderReader::read(std::uint64_t offset, std::uint64_t size) {
  if (!sdk::lies_within(file_.size(), offset, size)) {
    refuse(fmt::format("it is truncated or damaged: it has {} bytes, but {} are needed at offset {}", file_.size(),
                       size, offset));
  }
  std::string bytes = fetch(offset, size);
  record_->add(offset, bytes);
  return bytes;
}

std::string HeaderReader::fetch(std::uint64_t offset, std::uint64_t size) {
  constexpr std::uint64_t block_bytes = 32U << 10U;
  constexpr std::size_t most_blocks = 8;
  if (const Block* const block = block_with(offset, size)) {
    return block->bytes.substr(offset - block->offset, size);
  }
  if (auto known = find_in(ahead_, offset, size); known || (known = record_->find(offset, size))) {
    file_.depend_on(offset, *known);
    return std::string(*known);
  }
  std::string bytes(std::min(std::max(size, block_bytes), file_.size() - offset), '\0');
  record_->count([&] { file_.read(offset, std::as_writable_bytes(std::span(bytes))); });
  file_.depend_on(offset, bytes);
  if (bytes.size() == size) {
    return bytes;
  }
  blocks_.resize(std::min(blocks_.size(), most_blocks));
  return blocks_.emplace_front(Block{offset, std::move(bytes)}).bytes.substr(0, size);
}

void HeaderReader::read_ahead(std::span<const io::ByteRange> ranges) {
  ahead_.clear();
  Pieces pieces;
  for (const auto& [offset, size] : ranges) {
    if (offset < file_.size()) {
      pieces[offset].resize(std::min(size, file_.size() - offset));
    }
  }
  record_->count([&] { read_all(file_, pieces); });
  ahead_ = std::move(pieces);
}

}  // namespace tenon::table
