#include "base/os/bus_errors.hpp"

#include <pthread.h>
#include <ucontext.h>

#include <algorithm>
#include <array>
#include <csetjmp>
#include <csignal>
#include <cstdint>
#include <utility>

#include <tenon/sdk/fork.hpp>

namespace tenon::detail {
namespace {

using Action = struct sigaction;
using Handler = void (*)(int, siginfo_t*, void*);

struct Reading {
  std::span<const std::byte> mapping;
  sigjmp_buf jump_buffer;
};

// Not thread_local, whose first use on a thread allocates if the library was loaded with dlopen.
pthread_key_t reading_key;

// A handler that the application installed over ours passes signals back to ours. If that one then passed them to the
// application's again, they would circle. So each handler that is replaced gets a function of its own in its place.
constexpr std::size_t max_replaced = 16;
std::array<Action, max_replaced> replaced;
std::size_t replaced_count = 0;

void restore_default() {
  const Action fallback{};
  sigaction(SIGBUS, &fallback, nullptr);
}

void pass_on(const Action& previous, siginfo_t* info, void* context) {
  const bool is_fault = info->si_code > 0 && info->si_code != BUS_MCEERR_AO;
  if (previous.sa_handler == SIG_IGN && !is_fault) {
    return;
  }
  if (previous.sa_handler == SIG_DFL || previous.sa_handler == SIG_IGN) {
    restore_default();
    if (!is_fault) {  // A fault comes again by itself, with its address.
      raise(SIGBUS);
    }
    return;
  }
  if ((static_cast<unsigned>(previous.sa_flags) & SA_RESETHAND) != 0) {
    restore_default();
  }
  (previous.sa_flags & SA_SIGINFO) != 0 ? previous.sa_sigaction(SIGBUS, info, context) : previous.sa_handler(SIGBUS);
}

template <std::size_t index>
void on_bus_error(int /*signal*/, siginfo_t* info, void* context) {
  auto* const reading = static_cast<Reading*>(pthread_getspecific(reading_key));
  if (reading != nullptr && info->si_code > 0 &&
      reinterpret_cast<std::uintptr_t>(info->si_addr) - reinterpret_cast<std::uintptr_t>(reading->mapping.data()) <
          reading->mapping.size()) {
    pthread_sigmask(SIG_SETMASK, &static_cast<ucontext_t*>(context)->uc_sigmask, nullptr);
    siglongjmp(reading->jump_buffer, 1);
  }
  pass_on(replaced[index], info, context);
}

constexpr auto handlers = []<std::size_t... index>(std::index_sequence<index...>) {
  return std::array<Handler, max_replaced>{on_bus_error<index>...};
}(std::make_index_sequence<max_replaced>());

/// Also gives the handler that is in place. One that was put back by `signal` has lost SA_SIGINFO, and does not count.
bool is_installed(Action& current) {
  return sigaction(SIGBUS, nullptr, &current) == 0 && (current.sa_flags & SA_SIGINFO) != 0 &&
         std::ranges::find(handlers, current.sa_sigaction) != handlers.end();
}

/// Which of `handlers` is to replace `current`. It is `max_replaced` if none is left.
std::size_t index_for(const Action& current) {
  for (std::size_t index = 0; index < replaced_count; ++index) {
    if (current.sa_sigaction == handlers[index] ||
        (current.sa_handler == replaced[index].sa_handler && current.sa_flags == replaced[index].sa_flags)) {
      return index;
    }
  }
  if (replaced_count == max_replaced) {
    return max_replaced;
  }
  replaced[replaced_count] = current;
  return replaced_count++;
}

bool install() {
  static auto& installing = *new PerProcess<std::mutex>;
  Action current{};
  if (is_installed(current)) {
    return true;
  }
  const std::scoped_lock lock(installing.get());
  if (is_installed(current)) {
    return true;
  }
  if (replaced_count == 0 && pthread_key_create(&reading_key, nullptr) != 0) {
    return false;
  }
  const std::size_t index = index_for(current);
  if (index == max_replaced) {
    return false;
  }
  // With the previous handler's mask and flags, so that it runs as it asked to.
  current.sa_sigaction = handlers[index];
  current.sa_flags = static_cast<int>((static_cast<unsigned>(current.sa_flags) | SA_SIGINFO) & ~SA_RESETHAND);
  return sigaction(SIGBUS, &current, nullptr) == 0;
}

/// Returns whether SIGBUS was blocked. A fault on a thread that blocks it ends the process, whatever the handler.
bool change_mask(int how) {
  sigset_t bus;
  sigemptyset(&bus);
  sigaddset(&bus, SIGBUS);
  sigset_t before;
  pthread_sigmask(how, &bus, &before);
  return sigismember(&before, SIGBUS) == 1;
}

}  // namespace

BusErrorGuard::BusErrorGuard() : is_armed_(install()), was_blocked_(change_mask(SIG_UNBLOCK)) {}

BusErrorGuard::~BusErrorGuard() {
  if (was_blocked_) {
    change_mask(SIG_BLOCK);
  }
}

bool BusErrorGuard::call(std::span<const std::byte> mapping, void (*function)(const void*), const void* argument) {
  Reading reading;  // NOLINT(cppcoreguidelines-pro-type-member-init): sigsetjmp fills it.
  reading.mapping = mapping;
  if (sigsetjmp(reading.jump_buffer, 0) != 0) {
    pthread_setspecific(reading_key, nullptr);
    return false;
  }
  if (pthread_setspecific(reading_key, &reading) != 0) {
    return false;
  }
  try {
    function(argument);
  } catch (...) {
    pthread_setspecific(reading_key, nullptr);
    throw;
  }
  pthread_setspecific(reading_key, nullptr);
  return true;
}

}  // namespace tenon::detail
