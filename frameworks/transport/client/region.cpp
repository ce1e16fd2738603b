#include <algorithm>

#include <tenon/sdk/batch_checks.hpp>
#include <tenon/sdk/wait.hpp>

#include "frameworks/transport/bounds.hpp"
#include "frameworks/transport/client/peer_state.hpp"
#include "frameworks/transport/client/transfer.hpp"

namespace tenon::transport {

using wire::Kind;

Region::Shared::Shared(std::shared_ptr<Peer::Shared> from, Kind kind, std::string_view fields) : peer(std::move(from)) {
  const auto open = [&](const std::shared_ptr<Session>& session) {
    return std::shared_ptr<const Binding>(new Binding{session, {*session, kind, fields}});
  };
  // An allocation is not repeated, since it may have taken place.
  const auto first = kind == Kind::open ? peer->with_session(0, open) : open(peer->session());
  info = first->opened.info;
  owner = first->session->identity();
  is_mapped = first->opened.window && first->opened.window->mapped() != nullptr;
  id_ = first->opened.id;
  current_.get().binding = first;
}

std::shared_ptr<const Region::Shared::Binding> Region::Shared::binding(const std::shared_ptr<Session>& session) {
  if (closed_) {
    throw Error(Code::not_found, "it has been freed");
  }
  if (session->identity().incarnation != owner.incarnation) {
    throw Error(Code::changed, "the server has been restarted since; open the region again");
  }
  Current& current = current_.get();
  const auto lock = sdk::lock_unless_interrupted(current.mutex);
  if (!current.binding || current.binding->session != session) {
    current.binding.reset();
    current.binding.reset(new Binding{session, {*session, Kind::reopen, wire::pack(id_)}});
    if (current.binding->opened.info.size != info.size || current.binding->opened.info.writable != info.writable) {
      current.binding.reset();
      wire::malformed();
    }
  }
  return current.binding;
}

// Reads and writes can both be repeated, since a new session fences the old one's writes off.
void Region::Shared::transfer(const std::function<void(const Transfer&)>& work) {
  peer->with_session(id_, [&](const std::shared_ptr<Session>& session) {
    const auto bound = binding(session);
    work(Transfer(*session, bound->opened));
  });
}

void Region::Shared::close() {
  closed_ = true;
  Current& current = current_.get();
  const std::scoped_lock lock(current.mutex);
  current.binding.reset();
}

const RegionInfo& Region::info() const noexcept { return shared_->info; }

bool Region::is_mapped() const noexcept { return shared_->is_mapped; }

const Identity& Region::owner() const noexcept { return shared_->owner; }

const std::string& Region::address() const noexcept { return shared_->peer->address; }

void Region::read(std::uint64_t offset, std::span<std::byte> into) const {
  const io::Read range{offset, into};
  read({&range, 1});
}

void Region::read(std::span<const io::Read> ranges) const {
  const auto is_empty = [](const io::Read& range) { return range.into.empty(); };
  shared_->peer->trying("read", info().name, [&] {
    std::uint64_t size = 0;
    for (const io::Read& range : ranges) {
      check_range(info(), range.offset, range.into.size());
      size += range.into.size();
    }
    std::vector<io::Read> kept;
    if (std::ranges::any_of(ranges, is_empty)) {
      std::ranges::remove_copy_if(ranges, std::back_inserter(kept), is_empty);
      ranges = kept;
    }
    if (size != 0) {
      shared_->transfer([&](const Transfer& it) { it.read(ranges); });
      shared_->peer->engine.counters.bytes_read += size;
    }
  });
}

void Region::write(std::uint64_t offset, std::span<const std::byte> from) const {
  shared_->peer->trying("write to", info().name, [&] {
    check_write(info(), offset, from.size());
    if (!from.empty()) {
      shared_->transfer([&](const Transfer& it) { it.write(offset, from); });
      shared_->peer->engine.counters.bytes_written += from.size();
    }
  });
}

void Region::gather(const io::Rows& rows, std::span<const std::int64_t> ids, std::span<std::byte> out) const {
  gather(rows, RowBatch(info().name, rows.count, rows.bytes, ids, out));
}

void Region::gather(const io::Rows& rows, const RowBatch& batch) const {
  io::check_match(info().name, rows, batch);
  shared_->peer->trying("gather from", info().name, [&] {
    check_rows(info(), rows);
    if (batch.bytes() != 0) {
      shared_->transfer([&](const Transfer& it) { it.gather(rows, batch); });
      shared_->peer->engine.counters.bytes_read += batch.bytes();
    }
  });
}

Request Region::read_async(std::vector<io::Read> ranges) const {
  return shared_->requests.start(shared_->peer->context,
                                 [region = *this, ranges = std::move(ranges)] { region.read(ranges); });
}

Request Region::write_async(std::uint64_t offset, std::span<const std::byte> from) const {
  return shared_->requests.start(shared_->peer->context,
                                 [region = *this, offset, from] { region.write(offset, from); });
}

Request Region::gather_async(const io::Rows& rows, std::span<const std::int64_t> ids, std::span<std::byte> out) const {
  return shared_->requests.start(
      shared_->peer->context,
      [region = *this, rows, ids = std::vector(ids.begin(), ids.end()), out] { region.gather(rows, ids, out); });
}

void Region::free() const {
  shared_->peer->trying("free", info().name, [&] {
    const auto session = shared_->peer->session();
    auto bound = shared_->binding(session);
    session->call(Kind::free, wire::pack(bound->opened.id));
    bound.reset();
    shared_->close();
    session->call(Kind::ping);  // Once that is answered, the quota is back for other clients too.
  });
}

}  // namespace tenon::transport
