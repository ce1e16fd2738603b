#include "index.hpp"

#include <algorithm>

#include <tenon/sdk/composition.hpp>
#include <tenon/sdk/idle_pool.hpp>
#include <tenon/sdk/text.hpp>
#include <tenon/sdk/wait.hpp>
#include <tenon/storage/decoded_chunk.hpp>

namespace tenon::table::lines {
namespace {

constexpr std::uint64_t stretch_bytes = 4U << 20U;

struct Line {
  ValueRange range;
  bool is_blank = true;
};

/// The line ends in a stretch of the file cut it into these.
struct Stretch {
  std::optional<Line> first;       ///< If it has a line end.
  std::vector<ValueRange> middle;  ///< Those that are rows.
  Line last;
};

class Scan {
 public:
  Scan(storage::Reader file, std::uint64_t start, bool is_json)
      : file_(std::move(file)), start_(start), is_json_(is_json) {}

  /// A `ValueRange` for each row.
  [[nodiscard]] std::string run(const Context& context) const {
    std::vector<Stretch> stretches((file_.size() - start_ + stretch_bytes - 1) / stretch_bytes);
    sdk::IdlePool<std::string> buffers;
    storage::RecentParts(context).for_each(file_, stretches.size(), [&](std::size_t i) {
      sdk::interruption_point();
      const auto buffer = buffers.take([](bool) { return std::make_unique<std::string>(); });
      stretches[i] = cut(start_ + i * stretch_bytes, *buffer);
    });
    std::string ranges;
    const auto add = [&](std::span<const ValueRange> some) {
      ranges.append(reinterpret_cast<const char*>(some.data()), some.size_bytes());
    };
    Line open{{start_, start_}};
    const auto go_on = [&](const Line& more) {
      open = {{open.range.begin, more.range.end}, open.is_blank && more.is_blank};
    };
    for (Stretch& stretch : stretches) {
      if (go_on(stretch.first.value_or(stretch.last)); stretch.first) {
        add({&open.range, is_row(open) ? 1U : 0U});
        add(std::exchange(stretch.middle, {}));
        open = stretch.last;
      }
    }
    add({&open.range, is_row(open) ? 1U : 0U});
    return ranges;
  }

 private:
  [[nodiscard]] bool is_row(const Line& line) const {
    return line.range.begin < line.range.end && !(is_json_ && line.is_blank);
  }

  // It reads one byte more, since a carriage return may be the last of the stretch before.
  Stretch cut(std::uint64_t begin, std::string& buffer) const {
    const std::uint64_t base = begin == 0 ? 0 : begin - 1;
    buffer.resize(std::min(begin + stretch_bytes, file_.size()) - base);
    file_.read(base, std::as_writable_bytes(std::span(buffer)));
    const std::string_view text = buffer;
    Stretch stretch;
    for (std::size_t next = begin - base;;) {
      const std::size_t end = std::min(text.find('\n', next), text.size());
      const std::size_t kept = end != 0 && text[end - 1] == '\r' ? end - 1 : end;
      const Line line{{base + next, base + kept},
                      text.substr(next, end - next).find_first_not_of(" \t\r") == std::string_view::npos};
      if (end == text.size()) {
        stretch.last = line;
        return stretch;
      }
      if (!stretch.first) {
        stretch.first = line;
      } else if (is_row(line)) {
        stretch.middle.push_back(line.range);
      }
      next = end + 1;
    }
  }

  storage::Reader file_;
  std::uint64_t start_;
  bool is_json_;
};

void require_text(const Location& location, bool is_json) {
  const std::string_view head = location.head;
  location.require_data();
  if (head.starts_with("\xFF\xFE") || head.starts_with("\xFE\xFF")) {
    refuse("it is text in UTF-16; save it as UTF-8");
  }
  if (head.find('\0') != std::string_view::npos) {
    refuse("it has zero bytes, so it is no text in UTF-8");
  }
  if (head.find('\n') == std::string_view::npos && std::ranges::count(sdk::trim(head), '\r') != 0) {
    refuse("its lines end in a carriage return alone; save it with line feeds");
  }
  if (const std::string_view first = sdk::trim(sdk::without_bom(head.substr(0, head.find('\n'))));
      is_json && (first == "[" || first == "{")) {
    refuse("it is JSON that spreads over several lines, and not JSON Lines");
  }
}

}  // namespace

Member member_of(const Context& context, const Location& location) {
  const storage::Reader& file = *location.file;
  const std::string name = sdk::lower(location.file_name());
  const bool is_json = name.ends_with("json") || name.ends_with("jsonl");
  require_text(location, is_json);
  const std::string_view topic = is_json ? "JSON lines" : "lines";
  const bool is_costly = file.size() > stretch_bytes || file.file() == nullptr;
  std::optional<std::string> kept = is_costly ? file.recall(topic) : std::nullopt;
  if (!kept) {
    kept = Scan(file, location.head.size() - sdk::without_bom(location.head).size(), is_json).run(context);
    if (is_costly) {
      file.remember(topic, *kept);
    }
  }
  const auto ranges = std::make_shared<const std::string>(std::move(*kept));
  Column column{.field = Field::binary("U"), .chunks = {file.chunk()}};
  column.field.name = "line";
  return texts_of(std::move(column), std::array{ranges->size() / sizeof(ValueRange)}, bytes_in_memory(ranges, *ranges),
                  {file.chunk().get(), 0, file.size()});
}

}  // namespace tenon::table::lines
