#include <fmt/core.h>

#include <tenon/base/context.hpp>
#include <tenon/sdk/fields.hpp>
#include <tenon/sdk/sha256.hpp>
#include <tenon/sdk/text.hpp>
#include <tenon/storage/component.hpp>

#include "frameworks/io/gather/checks.hpp"
#include "frameworks/storage/fetcher.hpp"

namespace tenon::storage {

struct Reader::Shared {
  Context context;
  Uri uri;
  std::unique_ptr<Input> input = context.select<Component>(uri.scheme).open(uri);
  const io::File* file = input->file();
  Fetcher& fetcher = context.state<Fetcher>();
  Counter& reads = context.counter("storage.reads");
  Counter& bytes_read = context.counter("storage.bytes_read");

  /// A failed read is checked too, since a change is then the likelier and more useful cause. After a timeout or an
  /// interruption it is not: the check would wait for the same service.
  template <class Read>
  void of_one_version(std::uint64_t bytes, Read read) const {
    if (bytes == 0) {
      return;
    }
    try {
      read();
    } catch (const Error& error) {
      if (error.code() != Code::timed_out && error.code() != Code::interrupted) {
        rethrow_if_changed();
      }
      throw;
    }
    input->require_unchanged();
    ++reads;
    bytes_read += bytes;
  }

  void rethrow_if_changed() const try { input->require_unchanged(); } catch (const Error& error) {
    if (error.code() == Code::changed || error.code() == Code::interrupted) {
      throw;
    }
  }
};

Reader::Reader(const Context& context, std::string_view uri)
    : shared_(new Shared{.context = context, .uri = Uri::parse(uri)}) {}

const std::string& Reader::uri() const noexcept { return shared_->uri.text; }

std::uint64_t Reader::size() const { return shared_->input->size(); }

std::string Reader::version() const { return shared_->input->version(); }

bool Reader::allows_caching() const { return shared_->file == nullptr && shared_->input->has_strong_version(); }

void Reader::depend_on(std::uint64_t offset, std::string_view bytes) const { shared_->input->depend_on(offset, bytes); }

const io::File* Reader::file() const { return shared_->file; }

void Reader::require_unchanged() const {
  std::byte first{};
  if (shared_->file == nullptr && size() != 0) {
    shared_->input->read(0, {&first, 1});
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
  const Shared& it = *shared_;
  it.of_one_version(bytes, [&] { it.file != nullptr ? it.file->read(ranges) : it.fetcher.read(*it.input, ranges); });
}

void Reader::scan(const std::function<void(std::span<const std::byte>)>& take) const {
  // Small enough to be in the processor's cache still when it is taken.
  constexpr Fetcher::Pace local{.piece = 1U << 20U, .in_flight = 4};
  const Shared& it = *shared_;
  const auto read_piece = [&](std::uint64_t offset, std::span<std::byte> into) {
    it.of_one_version(into.size(), [&] { it.input->read(offset, into); });
  };
  if (size() != 0) {
    it.fetcher.read_ahead(size(), it.file != nullptr ? local : it.fetcher.pace(size()), read_piece, take);
  }
}

void Reader::gather(const io::Rows& rows, std::span<const std::int64_t> ids, std::span<std::byte> out) const {
  gather(rows, RowBatch(uri(), rows.count, rows.bytes, ids, out));
}

void Reader::gather(const io::Rows& rows, const RowBatch& batch) const {
  io::check_match(uri(), rows, batch);
  io::check_extent(uri(), size(), rows);
  const Shared& it = *shared_;
  it.of_one_version(batch.bytes(), [&] {
    it.file != nullptr ? it.file->gather(rows, batch) : it.fetcher.gather(*it.input, rows, batch);
  });
}

std::string Reader::identity() const {
  const Shared& it = *shared_;
  if (it.uri.scheme == "file" && it.file != nullptr) {
    return it.file->identity();
  }
  // Hashed, since a URL may hold a login.
  return version().empty() ? "" : sdk::sha256(sdk::pack(it.uri.scheme, it.uri.authority, it.uri.path, version()));
}

}  // namespace tenon::storage
