#include "frameworks/transport/server/request_handler.hpp"

#include <algorithm>

#include <fmt/core.h>

#include <tenon/sdk/bytes.hpp>
#include <tenon/sdk/system.hpp>

#include "frameworks/transport/bounds.hpp"
#include "frameworks/transport/server/status_report.hpp"

namespace tenon::transport {

using wire::Fields;
using wire::Kind;

std::span<std::byte> RequestHandler::room_for(const wire::Header& header) {
  const Kind expected = phase_ == Phase::connected ? Kind::hello : Kind::prove;
  if (is_trusted() ? header.size > wire::max_frame : header.kind != expected || header.size > wire::max_greeting) {
    throw Error(Code::bad_format, is_trusted() ? "it sent a frame over the size limit" : "it is not a Tenon client");
  }
  if (header.kind == Kind::more && header.size == 0) {
    return frame_ = {};  // The room still holds the ids.
  }
  answer_.reset();
  measured_.reset();
  stage_.reset();
  return frame_ = room_.of_size(header.size);
}

std::optional<Reply> RequestHandler::respond(const wire::Header& header) try {
  const Fields fields(frame_);
  if (is_trusted()) {
    ++service_->engine.counters.served;
    return serve(header.kind, fields);
  }
  return std::exchange(phase_, Phase::over) == Phase::connected ? greet(fields) : admit(fields);
} catch (...) {
  return refusal();
}

const HostedRegion* RequestHandler::next_source() const {
  if (write_) {
    return write_->region->source ? write_->region.get() : nullptr;
  }
  return answer_ && is_piece_due_ ? answer_->next_source() : nullptr;
}

bool RequestHandler::must_wait() const {
  const HostedRegion* const region = next_source();
  return region != nullptr && (region->threads->left() == 0 || fence_->blocks(region->id, session_));
}

std::optional<Reply> RequestHandler::next_reply() try {
  const auto step = [this] {
    if (write_) {
      const sdk::ScopeExit forget([this] { write_.reset(); });
      return finish_write(*write_);
    }
    return answer_ ? next_piece(*answer_) : (wire::malformed(), Reply());
  };
  const HostedRegion* const region = next_source();
  if (region == nullptr) {
    return step();
  }
  // The budget outlasts the step, since a region with a source lasts as long as its server.
  const sdk::Budget::Claim thread = fence_->blocks(region->id, session_) ? nullptr : region->threads->claim(1);
  if (!thread) {
    region->health->look();
    return std::nullopt;
  }
  const auto may_stall = service_->workers.inside_source();
  Reply reply;
  const std::shared_ptr<RegionHealth> health = region->health;
  health->watch([&] { reply = step(); });
  return reply;
} catch (...) {
  return refusal();
}

void RequestHandler::rest() {
  if (!answer_ || answer_->is_finished()) {
    answer_.reset();
    stage_.reset();
    room_ = {};
  }
}

void RequestHandler::finish_request(bool has_failed) {
  if (const auto it = std::exchange(measured_, std::nullopt)) {
    const auto now = Clock::now();
    for (TrafficMeter* const meter : {&service_->traffic, it->health ? &it->health->traffic : nullptr}) {
      if (meter != nullptr) {
        meter->add(has_failed ? 0 : it->bytes, it->start, now, has_failed);
      }
    }
  }
}

/// For the exception that is being handled.
Reply RequestHandler::refusal() {
  answer_.reset();
  finish_request(true);
  const auto refuse = [](Code code, int native_code, std::string_view text) {
    return Reply{Kind::refused, wire::pack(static_cast<unsigned>(code), static_cast<unsigned>(native_code),
                                           text.substr(0, wire::max_text))};
  };
  try {
    throw;
  } catch (const Error& error) {
    // Only stopping interrupts a server, and its client must not take that for its own Ctrl-C.
    return error.code() == Code::interrupted ? refuse(Code::io, ECONNRESET, "the server is stopping")
                                             : refuse(error.code(), error.native_code(), error.what());
  } catch (const std::bad_alloc&) {
    return refuse(Code::out_of_memory, ENOMEM, "out of memory");
  } catch (const std::exception& error) {
    return refuse(Code::io, 0, error.what());
  } catch (...) {
    return refuse(Code::io, 0, "its source threw something that is not a std::exception");
  }
}

Reply RequestHandler::greet(Fields fields) {
  if (fields.number() != wire::version) {
    return {Kind::hello, wire::pack(wire::version)};
  }
  const std::string nonce = sdk::random_hex(wire::nonce_size);
  challenge_ = fields.text(wire::nonce_size) + nonce;
  phase_ = Phase::challenged;
  return {Kind::hello, wire::pack(wire::version, nonce)};
}

/// The client goes first, so that a stranger gets nothing to test guesses against.
Reply RequestHandler::admit(Fields fields) {
  const Key& key = service_->engine.key;
  if (!key.accepts(fields.text(), Side::client, challenge_)) {
    service_->engine.log.write(Level::info, client_ + " has another key");
    throw Error(Code::permission_denied, "it has another key");
  }
  fence_ = service_->fences.find_or_make(fields.text(), [] { return std::make_shared<Fence>(); });
  session_ = fields.number();
  fence_->raise(session_);
  phase_ = Phase::trusted;
  const Identity& own = service_->identity;
  return {.fields =
              wire::pack(key.proof(Side::server, challenge_), own.host, own.job, own.incarnation, service_->chunk)};
}

std::optional<Reply> RequestHandler::serve(Kind kind, Fields fields) {
  const Regions& regions = service_->regions;
  switch (kind) {
    case Kind::offer:
      return Reply{.fields = offer(fields)};
    case Kind::settle:
      return Reply{.fields = settle(fields)};
    case Kind::ping:
      return Reply();
    case Kind::status:
      return Reply{.fields = report_status(*service_).encode()};
    case Kind::reserve:
      return Reply{.fields = reserve(fields)};
    case Kind::list:
      return Reply{.fields = list()};
    case Kind::open:
      return Reply{.fields = hold(regions.named(fields.text(wire::max_name)))};
    case Kind::reopen:
      return Reply{.fields = hold(regions.numbered(fields.number()))};
    case Kind::allocate:
      return Reply{.fields = allocate(fields)};
    case Kind::free:
      return Reply{.fields = free(fields)};
    case Kind::close:
      release(fields.number());
      return std::nullopt;
    case Kind::stage:
      return Reply{.fields = make_stage()};
    case Kind::read:
    case Kind::gather:
      begin_answer(kind, fields);
      return std::nullopt;
    case Kind::more:
      if (!answer_) {
        wire::malformed();
      }
      is_piece_due_ = true;
      return std::nullopt;
    case Kind::write:
      begin_write(fields);
      return std::nullopt;
    default:
      throw Error(Code::unsupported, fmt::format("it does not know request {}", static_cast<unsigned>(kind)));
  }
}

/// The client proves the component on a small stage: it must read the text there, and write it back reversed.
std::string RequestHandler::offer(Fields fields) {
  trial_.reset();
  carrier_ = &service_->carrier(fields.text());
  link_ = fields.text(wire::max_metadata);
  if (!carrier_->host) {
    return {};
  }
  const std::string address = carrier_->host->admit(link_);
  challenge_ = sdk::random_hex(wire::nonce_size);
  trial_ = service_->regions.add_stage(wire::nonce_size, *carrier_);
  sdk::copy_bytes(std::as_bytes(std::span(challenge_)), trial_->memory);
  return wire::pack(address, trial_->exports.at(carrier_)->grant(link_), challenge_);
}

std::string RequestHandler::settle(Fields fields) {
  const Client client{.address = client_, .component = carrier().name, .reason = sdk::printable(fields.text())};
  if (carrier().host) {
    const HostedPtr trial = std::exchange(trial_, nullptr);
    std::ranges::reverse(challenge_);
    if (!trial || !std::ranges::equal(trial->memory, std::as_bytes(std::span(challenge_)))) {
      throw Error(Code::io, "a trial write did not arrive");
    }
  }
  service_->engine.log.write(Level::component,
                             fmt::format("{} comes through {}: {}", client_, client.component, client.reason));
  service_->clients.enter(this, client);
  return {};
}

const ServerTransport& RequestHandler::carrier() const {
  if (carrier_ == nullptr) {
    wire::malformed();
  }
  return *carrier_;
}

std::string RequestHandler::reserve(Fields fields) const {
  const std::string wanted = fields.text();
  return wire::pack(service_->step.empty() ? wanted : service_->reservation.take(wanted), service_->step);
}

std::string RequestHandler::list() const {
  std::string listing;
  for (const HostedPtr& region : service_->regions.all()) {
    listing += wire::pack(region->info.name, region->info.size, region->info.writable, region->info.in_memory);
  }
  return listing;
}

std::string RequestHandler::allocate(Fields fields) {
  const RegionInfo info{.name = fields.text(wire::max_name), .size = fields.number(), .writable = true};
  sdk::Budget& quota = service_->quota;
  if (quota.total() == 0) {
    throw Error(Code::permission_denied, "it grants clients no quota");
  }
  sdk::Budget::Claim claim = quota.claim(info.size);
  if (!claim) {
    throw Error(Code::no_space,
                fmt::format("{} bytes do not fit into the {} that are left of its quota of {}; a freed region "
                            "counts until everybody has closed it",
                            info.size, quota.left(), quota.total()));
  }
  HostedRegion region = HostedRegion::shared(info);
  region.quota = std::move(claim);
  const HostedPtr added = service_->regions.add(std::move(region));
  try {
    return hold(added);
  } catch (const Error&) {
    service_->regions.remove_name(*added);
    throw;
  }
}

std::string RequestHandler::free(Fields fields) {
  const HostedPtr region = service_->regions.numbered(fields.number());
  if (!region->quota) {
    throw Error(Code::permission_denied, "only what a client allocated can be freed");
  }
  service_->regions.remove_name(*region);
  return {};
}

/// Keeps the region for this client, who may be reading it directly.
std::string RequestHandler::hold(const HostedPtr& region) {
  const auto direct = region->exports.find(&carrier());
  const bool is_direct = direct != region->exports.end();
  const RegionInfo& info = region->info;
  std::string described = wire::pack(region->id, info.name, info.size, info.writable, info.in_memory, info.metadata,
                                     is_direct, is_direct ? direct->second->grant(link_) : "");
  held_.emplace(region->id, region);
  return described;
}

void RequestHandler::release(std::uint64_t id) {
  if (const auto found = held_.find(id); found != held_.end()) {
    held_.erase(found);
  }
}

HostedPtr RequestHandler::stage_numbered(std::uint64_t id) const {
  if (id == 0) {
    return nullptr;
  }
  HostedPtr stage = service_->regions.find(id);
  if (!stage) {
    // A stage goes with the control connection, which may end before its client's channels do.
    throw Error(Code::io, "the control connection has ended", ECONNRESET);
  }
  if (!stage->info.name.empty() || stage->memory.size() != 2 * service_->chunk) {
    wire::malformed();
  }
  return stage;
}

std::string RequestHandler::make_stage() {
  sdk::Budget::Claim claim = service_->stages.claim(2 * service_->chunk);
  if (!claim) {
    throw Error(Code::out_of_memory, "its transport_base_stage_memory is used up");
  }
  return hold(service_->regions.add_stage(2 * service_->chunk, carrier(), std::move(claim)));
}

void RequestHandler::begin_answer(Kind kind, Fields fields) {
  HostedPtr region = service_->regions.numbered(fields.number());
  Measured& measured = measured_.emplace(Measured{region->health});
  stage_ = stage_numbered(fields.number());
  second_half_ = is_piece_due_ = true;
  measured.bytes = answer_.emplace(kind, std::move(region), fields, service_->chunk, service_->batches).unsent();
}

/// The halves of a stage take turns, so the client empties one while the other is filled.
Reply RequestHandler::next_piece(Answer& answer) {
  second_half_ = !second_half_;
  const std::size_t chunk = service_->chunk;
  const auto piece =
      answer.next(stage_ ? stage_->memory.subspan(second_half_ ? chunk : 0, chunk) : std::span<std::byte>());
  is_piece_due_ = !stage_ && !answer.is_finished();
  if (answer.is_finished()) {
    finish_request(false);
  }
  return {.bulk = piece.first(stage_ ? 0 : piece.size())};
}

void RequestHandler::begin_write(Fields fields) {
  const HostedPtr region = service_->regions.numbered(fields.number());
  const HostedPtr stage = stage_numbered(fields.number());
  const std::uint64_t offset = fields.number();
  const std::uint64_t size = fields.number();
  measured_ = {region->health, size};
  const std::span<const std::byte> given = stage ? stage->memory : fields.rest();
  if (size > given.size() || region == stage) {
    wire::malformed();
  }
  check_write(region->info, offset, size);
  stage_ = stage;
  write_ = {region, offset, given.first(size)};
}

Reply RequestHandler::finish_write(const Write& write) {
  const HostedRegion& region = *write.region;
  if (region.source) {
    const auto running = fence_->begin_write(region.id, session_);
    region.source->write(write.offset, write.bytes);
  } else {
    fence_->write_now(session_, [&] { sdk::copy_bytes(write.bytes, region.memory.subspan(write.offset)); });
  }
  finish_request(false);
  return {};
}

}  // namespace tenon::transport
