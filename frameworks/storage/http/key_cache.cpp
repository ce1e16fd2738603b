#include <algorithm>

#include <tenon/base/error.hpp>
#include <tenon/sdk/http/key_cache.hpp>
#include <tenon/sdk/wait.hpp>

namespace tenon::storage::http {
namespace {

using std::chrono::seconds;

constexpr seconds longest_lead(15 * 60);
constexpr seconds longest_pause(30);

}  // namespace

KeyCache::State KeyCache::state() const {
  const std::scoped_lock lock(mutex_);
  return state_;
}

KeyCache::State KeyCache::renew(const State& seen) {
  State next = state();
  if (next.fetches != seen.fetches) {
    return next;
  }
  try {
    Keys keys = fetch_();
    if (keys.id.empty() && next.keys && !next.keys->id.empty()) {
      throw Error(Code::permission_denied, "cannot renew the keys: " + keys.origin, 0, component_);
    }
    const Time now = clock_->now();
    // Keys that seem to have expired already show a wrong clock, which the service will tell of.
    next.renewal = keys.expiry
                       ? std::max(*keys.expiry - std::min((*keys.expiry - now) / 2, longest_lead), now + seconds(1))
                       : Time::max();
    next.keys = std::move(keys);
    next.failure = nullptr;
  } catch (const Error& error) {
    if (error.code() == Code::interrupted) {
      throw;
    }
    log_->write(Level::warn, error.what());
    next.failure = std::current_exception();
    if (const Time now = clock_->now(); next.keys && next.keys->expiry) {
      next.renewal = now + std::clamp((*next.keys->expiry - now) / 2, seconds(), longest_pause);
    }
  }
  ++next.fetches;
  const std::scoped_lock lock(mutex_);
  return state_ = next;
}

Keys KeyCache::get() {
  State known = state();
  if (known.keys && clock_->now() < known.renewal) {
    return *known.keys;
  }
  const auto holds = [&] { return known.keys && clock_->now() < known.keys->expiry.value_or(Time::max()); };
  const auto turn =
      holds() ? std::unique_lock(fetching_.get(), std::try_to_lock) : sdk::lock_unless_interrupted(fetching_.get());
  if (turn) {
    known = renew(known);
  }
  if (known.failure && !holds()) {
    std::rethrow_exception(known.failure);
  }
  return known.keys.value_or(Keys());
}

bool KeyCache::replace(const Keys& refused) {
  State known = state();
  if (known.keys == refused) {
    const auto turn = sdk::lock_unless_interrupted(fetching_.get());
    known = renew(known);
  }
  // A file may be half rewritten, and then the service's own cause is the one to report.
  if (known.failure && known.keys == refused && refused.kind == Keys::Kind::fetched) {
    std::rethrow_exception(known.failure);
  }
  return known.keys && !known.keys->id.empty() && known.keys != refused;
}

}  // namespace tenon::storage::http
