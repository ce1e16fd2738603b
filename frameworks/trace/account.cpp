#include <sched.h>

#include <algorithm>
#include <csignal>

#include <fmt/core.h>

#include <tenon/sdk/fork.hpp>
#include <tenon/sdk/text.hpp>
#include <tenon/sdk/threads.hpp>
#include <tenon/trace/account.hpp>

#include "frameworks/trace/ledger.hpp"
#include "frameworks/trace/ticks.hpp"

namespace tenon::trace {
namespace {

using detail::add;
using detail::Ledger;
using detail::LedgerEntry;
using detail::ticks_between;
using detail::ticks_now;
using Stripe = LedgerEntry::Stripe;

struct Tracing {
  explicit Tracing(const Context& context) : tracer(context.select_if_any<Component>()) {}
  Component* tracer;
};

struct Process {
  pid_t id = getpid();
};
// Never destroyed, since threads may still be working while the process exits.
sdk::PerProcess<Process>& process = *new sdk::PerProcess<Process>;

Stripe& own_stripe(LedgerEntry& entry) {
  return entry.stripes[static_cast<unsigned>(sched_getcpu()) % entry.stripes.size()];
}

/// A process that is killed while it waits leaves its mark behind.
bool is_abandoned(const Stripe& stripe) {
  const auto owner = static_cast<pid_t>(detail::load(stripe.waiting_process));
  return owner > 0 && owner != process.get().id && kill(owner, 0) != 0 && errno == ESRCH;
}

/// Lets `tenon status` see a wait that has not ended. Returns what `hide_waiting` needs.
std::uint64_t* show_waiting(LedgerEntry& entry, std::uint64_t now) {
  const auto take = [now](Stripe& it, std::uint64_t since) {
    if (!std::atomic_ref(it.waiting_since).compare_exchange_strong(since, now)) {
      return false;
    }
    std::atomic_ref(it.waiting_process).store(static_cast<std::uint64_t>(process.get().id), std::memory_order_relaxed);
    return true;
  };
  for (Stripe& it : entry.stripes) {
    if (take(it, 0)) {
      return &it.waiting_since;
    }
  }
  for (Stripe& it : entry.stripes) {
    if (const std::uint64_t since = detail::load(it.waiting_since); is_abandoned(it) && take(it, since)) {
      return &it.waiting_since;
    }
  }
  return nullptr;
}

void hide_waiting(std::uint64_t*& shown) {
  if (shown != nullptr) {
    std::atomic_ref(*std::exchange(shown, nullptr)).store(0, std::memory_order_relaxed);
  }
}

}  // namespace

std::string_view to_string(Cause cause) {
  constexpr std::array<std::string_view, causes> names{"copy", "device", "decode", "disk", "peer", "service"};
  return names.at(static_cast<std::size_t>(cause));
}

Account::Account(const Context& context, const Log& log, const Name& name)
    : log_(&log),
      source_(name.source),
      entry_(&Ledger::own().entry({.kind = LedgerEntry::Kind::table,
                                   .text = std::string(name.directory) + source_,
                                   .table = name.identity,
                                   .member = name.member,
                                   .shown_from = name.directory.size()})),
      tracer_(context.state<Tracing>().tracer) {}

void Account::note(const Log& log, std::string_view topic, std::optional<Cause> cause, std::string_view text) const {
  Ledger::own().entry({.kind = LedgerEntry::Kind::note,
                       .text = text,
                       .table = detail::load(entry_->key),
                       .member = topic,
                       .cause = cause ? static_cast<std::size_t>(*cause) : causes});
  log.write(Level::info, fmt::format("{}: {}", sdk::printable(source_), text));
}

std::string Account::summary() const {
  if (entry_->total(&Stripe::calls) == 0) {
    return "";
  }
  std::vector<std::string> parts;
  const auto seconds = entry_->seconds();
  for (std::size_t i = 0; i < seconds.size(); ++i) {
    if (seconds[i] > 0) {
      parts.push_back(fmt::format("{} {:.3g} s", to_string(static_cast<Cause>(i)), seconds[i]));
    }
  }
  return fmt::format("{} of {}{}{}", sdk::counted(entry_->total(&Stripe::calls), "gather"),
                     sdk::counted(entry_->total(&Stripe::rows), "row"), parts.empty() ? "" : ": ", sdk::join(parts));
}

Work::Work(const Account& account, Kind kind)
    : thread_slot_(&detail::current_work()),
      account_(&account),
      kind_(kind),
      long_wait_(*account.log_, kind == Kind::open ? "to open" : "for a gather from", account.source_) {
  if (*thread_slot_ != nullptr) {
    thread_slot_ = nullptr;
    return;
  }
  *thread_slot_ = this;
  if (account.tracer_ != nullptr) [[unlikely]] {
    span_ = {kind == Kind::open ? "open" : "gather", account.source_, sdk::Clock::now()};
    account.tracer_->begin(span_);
  }
  start_ = ticks_now();
  if (kind == Kind::open) [[unlikely]] {
    shown_opening_ = show_waiting(*account.entry_, start_);
  }
}

Work::~Work() {
  if (thread_slot_ == nullptr) {
    return;
  }
  *thread_slot_ = nullptr;
  const std::uint64_t ticks = ticks_between(start_, ticks_now());
  LedgerEntry& entry = *account_->entry_;
  if (kind_ == Kind::open) {
    hide_waiting(shown_opening_);
    add(entry.opens, 1);
    add(entry.open_ticks, ticks);
  } else {
    Stripe& stripe = own_stripe(entry);
    add(stripe.ticks, ticks - std::min(ticks, waited_));
    if (has_delivered_) {
      add(stripe.calls, 1);
      add(stripe.rows, span_.rows);
      add(stripe.bytes, span_.bytes);
    }
  }
  if (account_->tracer_ != nullptr) [[unlikely]] {
    account_->tracer_->end(span_);
  }
}

const Account* Work::current_account() {
  const auto* const work = static_cast<const Work*>(detail::current_work());
  return work == nullptr ? nullptr : work->account_;
}

void Work::count_wait(Cause cause, int change) {
  const std::scoped_lock lock(mutex_);
  const std::uint64_t now = ticks_now();
  LedgerEntry& entry = *account_->entry_;
  std::size_t leading = causes - 1;
  while (leading != 0 && waits_[leading] == 0) {
    --leading;
  }
  if (leading == 0) {  // No wait was open.
    shown_waiting_ = show_waiting(entry, now);
  } else if (kind_ == Kind::gather) {
    const std::uint64_t ticks = ticks_between(last_change_, now);
    add(entry.waited[leading], ticks);
    waited_ += ticks;
  }
  last_change_ = now;
  waits_[static_cast<std::size_t>(cause)] += change;
  if (std::ranges::count(std::span(waits_).subspan(1), 0) == causes - 1) {
    hide_waiting(shown_waiting_);
  }
}

Wait::Wait(Cause cause, std::string_view owner) : work_(static_cast<Work*>(detail::current_work())), cause_(cause) {
  if (work_ == nullptr) {
    return;
  }
  const Account& account = *work_->account_;
  if (account.tracer_ != nullptr) {
    span_ = {to_string(cause), owner.empty() ? account.source_ : owner, sdk::Clock::now()};
    account.tracer_->begin(span_);
  }
  work_->count_wait(cause, 1);
  if (!owner.empty()) {
    owner_ = &Ledger::own().entry({.kind = LedgerEntry::Kind::owner,
                                   .text = owner,
                                   .table = detail::load(account.entry_->key),
                                   .cause = static_cast<std::size_t>(cause)});
    start_ = ticks_now();
    shown_waiting_ = show_waiting(*owner_, start_);
  }
}

Wait::~Wait() {
  if (work_ == nullptr) {
    return;
  }
  if (owner_ != nullptr) {
    hide_waiting(shown_waiting_);
    Stripe& stripe = own_stripe(*owner_);
    add(stripe.ticks, ticks_between(start_, ticks_now()));
    add(stripe.calls, 1);
    add(stripe.bytes, span_.bytes);
  }
  work_->count_wait(cause_, -1);
  const Account& account = *work_->account_;
  add(account.entry_->bytes_fetched, span_.bytes);
  if (account.tracer_ != nullptr) {
    account.tracer_->end(span_);
  }
}

Fetched::Fetched() : entry_(Work::current_account() == nullptr ? nullptr : Work::current_account()->entry_) {}

void Fetched::add(std::uint64_t bytes) const {
  if (entry_ != nullptr) {
    detail::add(entry_->bytes_fetched, bytes);
  }
}

void note(const Log& log, std::string_view topic, std::optional<Cause> cause, std::string_view text) {
  if (const Account* const account = Work::current_account()) {
    account->note(log, topic, cause, text);
  } else {
    log.write(Level::info, text);
  }
}

}  // namespace tenon::trace
