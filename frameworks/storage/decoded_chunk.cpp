#include <algorithm>

#include <tenon/sdk/bytes.hpp>
#include <tenon/sdk/copiers.hpp>
#include <tenon/storage/component.hpp>
#include <tenon/storage/decoded_chunk.hpp>
#include <tenon/trace/account.hpp>

#include "frameworks/storage/cached_copy.hpp"
#include "frameworks/storage/params.hpp"
#include "frameworks/storage/recently_decoded.hpp"

namespace tenon::storage {
namespace {

constexpr std::uint64_t block = DecodedChunk::alignment;

/// What all decoded chunks of a context share.
struct Decoders {
  explicit Decoders(const Context& context)
      : memory(context.get(Component::framework_name, params::decoded_memory)),
        local{.costs = costs, .requests = {context, 2 * context.state<io::Copiers>().count() - 1}, .is_local = true},
        remote{.costs = costs, .requests = {context, context.get(Component::framework_name, params::parallel) - 1}} {}

  static constexpr io::Costs costs{.max_read = 16U << 20U};

  RecentlyDecoded& recent() { return parts.get(memory); }
  io::Service& service_for(const Reader& file) { return file.file() != nullptr ? local : remote; }

  std::uint64_t memory;
  io::Service local;
  io::Service remote;
  sdk::PerProcess<RecentlyDecoded> parts;
  std::atomic<std::size_t> owners = 0;
};

/// What lies past the end of a part reads as zeros.
void copy_part(std::span<const std::byte> part, std::uint64_t offset, std::span<std::byte> into) {
  part = part.subspan(std::min<std::uint64_t>(offset, part.size()));
  part = part.first(std::min(part.size(), into.size()));
  sdk::copy_bytes(part, into);
  std::ranges::fill(into.subspan(part.size()), std::byte{0});
}

}  // namespace

RecentParts::RecentParts(Context context)
    : context_(std::move(context)), number_(context_.state<Decoders>().owners++) {}

RecentParts::~RecentParts() { context_.state<Decoders>().recent().forget(number_); }

std::shared_ptr<const RecentParts::Bytes> RecentParts::get(std::uint64_t key,
                                                           const std::function<Bytes()>& make) const {
  return context_.state<Decoders>().recent().get({number_, key}, [&] {
    const trace::Wait wait(trace::Cause::decode);
    return make();
  });
}

void RecentParts::for_each(const Reader& file, std::size_t count, const std::function<void(std::size_t)>& body) const {
  context_.state<Decoders>().service_for(file).requests.for_each(count, body);
}

class DecodedChunk::State {
 public:
  State(const DecodedChunk& owner, Context used, Reader source, std::string_view topic, std::uint64_t bytes)
      : context(std::move(used)), file(std::move(source)), size(bytes), subject(file.subject(topic)), owner_(&owner) {}

  [[nodiscard]] Bytes decode(io::ByteRange slot) const {
    const trace::Wait wait(trace::Cause::decode);
    ++*decoded_;
    return owner_->decode(slot);
  }

  /// Returns the part if this call has decoded it. That may not have been kept.
  std::shared_ptr<const Bytes> keep(const cache::Entry& entry, io::ByteRange slot) const {
    const cache::Blocks first{slot.offset / block, slot.offset / block + 1};
    if (entry.has(first)) {
      return nullptr;
    }
    std::optional<trace::Wait> wait(std::in_place, trace::Cause::decode);  // For another process.
    const cache::Entry::Claim claim(entry, first);
    wait.reset();
    if (entry.has(first)) {
      return nullptr;
    }
    Bytes part = decode(slot);
    if (owner_->has_stamps()) {
      const std::array stamp{owner_->stamp_of(slot)};
      part.resize(slot.size);
      sdk::copy_bytes(std::as_bytes(std::span(stamp)), std::span(part).last(sizeof stamp));
    }
    wait.emplace(trace::Cause::disk);
    if (subject) {
      cache().write(*subject, claim, first.first, part);
    }
    is_kept = entry.has(first);
    return is_kept ? std::make_shared<const Bytes>(std::move(part))
                   : owner_->in_memory(slot.offset, [&] { return std::move(part); });
  }

  /// Returns false if the cache cannot help.
  bool read_start(io::ByteRange slot, std::span<std::byte> into) {
    const std::shared_ptr<const cache::Entry> entry = open_entry();
    try {
      if (const auto part = entry ? keep(*entry, slot) : nullptr) {
        copy_part(*part, 0, into);
      } else if (entry) {
        entry->read(slot.offset, into);
      }
      return entry != nullptr;
    } catch (const Error& error) {
      if (error.code() == Code::interrupted || error.code() == Code::bad_format || !error.component().empty()) {
        throw;
      }
      Local& local = local_.get();
      const std::scoped_lock lock(local.mutex);
      local.entry.reset();
      return false;
    }
  }

  [[nodiscard]] cache::Cache& cache() const { return context.state<cache::Cache>(); }

  Context context;
  Reader file;
  std::uint64_t size;
  std::optional<cache::Subject> subject;
  io::Service& service = context.state<Decoders>().service_for(file);
  RecentParts recent{context};
  Counter& bytes_to_decode = context.counter("storage.bytes_to_decode");
  Counter& uncached_bytes = context.counter("storage.uncached_bytes");
  mutable std::atomic<bool> is_kept = true;

 private:
  struct Local {
    std::mutex mutex;
    std::shared_ptr<const cache::Entry> entry;
  };

  std::shared_ptr<const cache::Entry> open_entry() {
    Local& local = local_.get();
    const std::scoped_lock lock(local.mutex);
    if (!local.entry && subject) {
      local.entry = cache().open(*subject, size);
    }
    return local.entry;
  }

  const DecodedChunk* owner_;
  Counter* decoded_ = &context.counter("storage.parts_decoded");
  sdk::PerProcess<Local> local_;
};

DecodedChunk::DecodedChunk(const Context& context, Reader file, std::string_view topic, std::uint64_t size)
    : state_(std::make_unique<State>(*this, context, std::move(file), topic, size)) {}

DecodedChunk::~DecodedChunk() = default;

const Reader& DecodedChunk::source() const { return state_->file; }

void DecodedChunk::read_source(std::span<const io::Read> ranges) const {
  source().read(ranges);
  state_->bytes_to_decode += source().file() == nullptr ? io::bytes_of(ranges) : 0;
}

std::uint64_t DecodedChunk::size() const { return state_->size; }

io::Service* DecodedChunk::service() const { return &state_->service; }

bool DecodedChunk::allows_caching() const { return state_->subject.has_value(); }

bool DecodedChunk::is_kept() const {
  return allows_caching() && state_->is_kept && !state_->cache().component().empty();
}

void DecodedChunk::require_unchanged() const {
  if (source().file() != nullptr) {
    source().require_unchanged();
  }
}

std::shared_ptr<const DecodedChunk::Bytes> DecodedChunk::in_memory(std::uint64_t key,
                                                                   const std::function<Bytes()>& make) const {
  return state_->recent.get(key, [&] {
    Bytes part = make();
    state_->uncached_bytes += is_kept() ? 0 : part.size();
    return part;
  });
}

void DecodedChunk::read(std::uint64_t offset, std::span<std::byte> into) const {
  state_->is_kept = false;
  while (!into.empty()) {
    const io::ByteRange slot = slot_at(offset);
    const std::size_t size = std::min(into.size(), slot.offset + slot.size - offset);
    copy_part(*in_memory(slot.offset, [&] { return state_->decode(slot); }), offset - slot.offset, into.first(size));
    offset += size;
    into = into.subspan(size);
  }
}

void DecodedChunk::read_start(std::uint64_t offset, std::span<std::byte> into) const {
  if (!state_->read_start(slot_at(offset), into)) {
    read(offset, into);
  }
}

std::shared_ptr<const io::Copy> DecodedChunk::open_copy(bool creates) const {
  Filler filler;
  filler.part_at = [this](std::uint64_t offset) {
    const io::ByteRange slot = slot_at(offset);
    return io::ByteRange{slot.offset, aligned(slot.size)};
  };
  filler.fetch = [this](const cache::Entry& entry, std::uint64_t offset, std::span<std::byte> /*scratch*/) {
    const io::ByteRange slot = slot_at(offset);
    const cache::Blocks blocks{slot.offset / block, aligned(slot.offset + slot.size) / block};
    if (state_->keep(entry, slot); !entry.has(blocks)) {
      entry.look(std::array{blocks});
    }
  };
  if (has_stamps()) {
    filler.verify = [this](const cache::Entry& entry, io::ByteRange part) {
      const io::ByteRange slot = slot_at(part.offset);
      std::array<std::uint64_t, 1> stamp{};
      entry.read(slot.offset + slot.size - sizeof stamp, std::as_writable_bytes(std::span(stamp)));
      if (stamp.front() != stamp_of(slot)) {
        entry.discard();
      }
    };
  }
  const auto& subject = state_->subject;
  return subject ? open_cached_copy(state_->context, shared_from_this(), *subject, std::move(filler), creates)
                 : nullptr;
}

}  // namespace tenon::storage
