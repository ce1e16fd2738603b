#include <fmt/core.h>

#include <tenon/base/context.hpp>
#include <tenon/io/executor.hpp>
#include <tenon/sdk/batch_checks.hpp>
#include <tenon/sdk/fields.hpp>
#include <tenon/sdk/nesting.hpp>
#include <tenon/sdk/sha256.hpp>
#include <tenon/sdk/text.hpp>
#include <tenon/storage/component.hpp>
#include <tenon/trace/account.hpp>

#include "frameworks/storage/cached_copy.hpp"
#include "frameworks/storage/fetcher.hpp"

namespace tenon::storage {

namespace {

/// Its scheme and host, with no secret.
std::string origin_of(const Uri& uri) {
  const std::size_t host = uri.text.find("://");
  return uri.scheme == "file" || host == std::string::npos
             ? ""
             : uri.text.substr(0, uri.text.find_first_of("/?#", host + 3));
}

}  // namespace

struct Reader::Shared final : io::Chunk, std::enable_shared_from_this<Shared> {
  Shared(Context owner, Uri name) : context(std::move(owner)), uri(std::move(name)) {
    set_observed(input->is_observed());
  }

  [[nodiscard]] std::uint64_t size() const override { return input->size(); }
  [[nodiscard]] const io::File* file() const override { return local; }
  [[nodiscard]] io::Service* service() const override { return local == nullptr ? &fetcher.service() : nullptr; }
  void note_reads(std::span<const io::ByteRange> ranges) const override { input->note_reads(ranges); }

  [[nodiscard]] std::unique_ptr<Input> open() const {
    const sdk::Nesting nesting(component.name());
    const trace::Wait wait(cause, origin);
    return component.open(uri);
  }

  void read(std::uint64_t offset, std::span<std::byte> into) const override {
    request(offset, into);
    uncached_bytes += into.size();
  }

  void request(std::uint64_t offset, std::span<std::byte> into) const {
    trace::Wait wait(cause, origin);
    const sdk::LongWait long_wait(*log, "for a read of", uri.text);
    input->read(offset, into);
    wait.fetched(into.size());
  }

  void require_unchanged() const override {
    std::optional<trace::Wait> wait;
    if (local == nullptr) {
      wait.emplace(cause);
    }
    input->require_unchanged();
  }

  [[nodiscard]] bool allows_caching() const override { return local == nullptr && input->has_strong_version(); }

  /// For the cache: the object's own bytes, or with a `topic`, something that was found out about them.
  [[nodiscard]] std::optional<cache::Subject> subject(std::string_view topic) const {
    const std::string address = allows_caching()                                  ? input->address()
                                : local != nullptr && cause == trace::Cause::disk ? local->identity()
                                                                                  : "";
    if (address.empty()) {
      return std::nullopt;
    }
    return cache::Subject{.key = sdk::pack(component.innermost().name(), address, input->version(), size(), topic),
                          .label = topic.empty() ? uri.text : fmt::format("{} ({})", uri.text, topic),
                          .opened = opened};
  }

  // The version is checked before others can see the bytes.
  [[nodiscard]] std::shared_ptr<const io::Copy> open_copy(bool creates) const override {
    const auto read_checked = [this](std::uint64_t offset, std::span<std::byte> into) {
      const auto read_all = [&] {
        const std::size_t step = service()->costs.max_read;
        for (std::size_t done = 0; done < into.size(); done += step) {
          request(offset + done, into.subspan(done, std::min(step, into.size() - done)));
        }
      };
      io::read_one_version(read_all, [this] { require_unchanged(); });
    };
    const auto own = allows_caching() ? subject({}) : std::nullopt;
    return own ? open_cached_copy(context, shared_from_this(), *own,
                                  {fetching_with(context, *this, *own, read_checked)}, creates)
               : nullptr;
  }

  void count(std::uint64_t bytes) const {
    reads += bytes != 0 ? 1 : 0;
    bytes_read += bytes;
  }

  template <class Read>
  void of_one_version(std::uint64_t bytes, Read read_them) const {
    if (bytes != 0) {
      io::read_one_version(read_them, [this] { require_unchanged(); });
      count(bytes);
    }
  }

  Context context;
  Uri uri;
  cache::Time opened = std::chrono::system_clock::now();
  Component& component = context.select<Component>(uri.scheme);
  std::string origin = origin_of(uri);
  trace::Cause cause = uri.scheme == "file" ? trace::Cause::disk : trace::Cause::service;
  std::shared_ptr<const cache::Time> is_open =
      cause == trace::Cause::service ? context.state<cache::OpenTimes>().add() : nullptr;
  std::unique_ptr<Input> input = open();
  const Log* log = &context.log(component.innermost().name());
  const io::File* local = input->file();
  Fetcher& fetcher = context.state<Fetcher>();
  Counter& reads = context.counter("storage.reads");
  Counter& bytes_read = context.counter("storage.bytes_read");
  Counter& uncached_bytes = context.counter("storage.uncached_bytes");
};

Reader::Reader(const Context& context, std::string_view uri)
    : shared_(std::make_shared<const Shared>(context, Uri::parse(uri))) {}

std::shared_ptr<const io::Chunk> Reader::chunk() const { return shared_; }

const std::string& Reader::uri() const noexcept { return shared_->uri.text; }

std::uint64_t Reader::size() const { return shared_->input->size(); }

std::string Reader::version() const { return shared_->input->version(); }

bool Reader::allows_caching() const { return shared_->allows_caching(); }

void Reader::depend_on(std::uint64_t offset, std::string_view bytes) const { shared_->input->depend_on(offset, bytes); }

// A layer that watches would not see the reads that this spares.
std::optional<std::string> Reader::recall(std::string_view topic) const {
  const auto subject = shared_->is_observed() ? std::nullopt : shared_->subject(topic);
  return subject ? shared_->context.state<cache::Cache>().recall(*subject) : std::nullopt;
}

void Reader::remember(std::string_view topic, std::string_view value) const {
  if (const auto subject = shared_->subject(topic)) {
    shared_->context.state<cache::Cache>().remember(*subject, value);
  }
}

std::optional<cache::Subject> Reader::subject(std::string_view topic) const { return shared_->subject(topic); }

std::string Reader::store() const { return shared_->component.stack(); }

const io::File* Reader::file() const { return shared_->local; }

void Reader::require_unchanged() const {
  std::byte first{};
  if (shared_->local == nullptr && size() != 0) {
    shared_->read(0, {&first, 1});
  }
  shared_->input->require_unchanged();
}

void Reader::read(std::uint64_t offset, std::span<std::byte> into) const {
  const io::Read range{offset, into};
  read({&range, 1});
}

void Reader::read(std::span<const io::Read> ranges) const {
  std::uint64_t bytes = 0;
  for (const auto& [offset, into] : ranges) {
    if (offset > size() || into.size() > size() - offset) {
      throw Error(Code::out_of_range, fmt::format("cannot read {} bytes at offset {} of {}: it has {}", into.size(),
                                                  offset, sdk::printable(uri()), size()));
    }
    bytes += into.size();
  }
  const Shared& object = *shared_;
  if (object.local != nullptr && object.is_observed()) {
    std::vector<io::ByteRange> seen;
    for (const auto& [offset, into] : ranges) {
      seen.insert(seen.end(), into.empty() ? 0 : 1, {offset, into.size()});
    }
    object.note_reads(seen);
  }
  object.of_one_version(
      bytes, [&] { object.local != nullptr ? object.local->read(ranges) : object.fetcher.read(object, ranges); });
}

void Reader::scan(const std::function<void(std::span<const std::byte>)>& take) const {
  // Small enough to be in the processor's cache still when it is taken.
  constexpr Fetcher::Pace local{.piece = 1U << 20U, .in_flight = 4};
  const Shared& object = *shared_;
  const auto read_piece = [&](std::uint64_t offset, std::span<std::byte> into) {
    object.of_one_version(into.size(), [&] { object.input->read(offset, into); });
  };
  if (size() != 0) {
    object.fetcher.read_ahead(size(), object.local != nullptr ? local : object.fetcher.pace(size()), read_piece, take);
  }
}

void Reader::gather(const io::Rows& rows, std::span<const std::int64_t> ids, std::span<std::byte> out) const {
  gather(rows, RowBatch(uri(), rows.count, rows.bytes, ids, out));
}

void Reader::gather(const io::Rows& rows, const RowBatch& batch) const {
  io::check_match(uri(), rows, batch);
  io::check_extent(uri(), size(), rows);
  if (file() != nullptr && !shared_->is_observed()) {
    shared_->of_one_version(batch.bytes(), [&] { file()->gather(rows, batch); });
    return;
  }
  io::Executor(shared_->context, io::plain_layout({{chunk(), rows}}, rows.bytes)).gather(batch);
  shared_->count(batch.bytes());
}

std::string Reader::identity() const {
  const Shared& object = *shared_;
  if (object.uri.scheme == "file" && object.local != nullptr) {
    return object.local->identity();
  }
  // Hashed, since a URL may hold a login.
  return version().empty()
             ? ""
             : sdk::sha256(sdk::pack(object.uri.scheme, object.uri.authority, object.uri.path, version()));
}

}  // namespace tenon::storage
