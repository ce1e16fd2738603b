#include "frameworks/trace/ledger.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <thread>

#include <fmt/core.h>

#include <tenon/sdk/fork.hpp>
#include <tenon/sdk/system.hpp>

#include "frameworks/trace/ticks.hpp"

namespace tenon::detail {
namespace {

using Kind = LedgerEntry::Kind;
using sdk::Clock;
using sdk::Descriptor;

// It changes with the layout of an entry, so that releases pass over each other's ledgers.
constexpr const char* file_name = "tenon-accounts-1";
constexpr std::size_t capacity = 8192;  // Only the pages of entries in use take memory.
constexpr std::size_t most_probes = 64;
constexpr std::size_t file_size = capacity * sizeof(LedgerEntry);
// The first two entries are for what finds no place.
constexpr std::size_t reserved = 2;

const Clock::time_point first_time = Clock::now();
const std::uint64_t first_ticks = ticks_now();

/// Empty unless `path` leads to a ledger.
Descriptor open_ledger(const std::string& path) {
  std::error_code error;
  if (std::filesystem::read_symlink(path, error) != fmt::format("/memfd:{} (deleted)", file_name)) {
    return {};
  }
  Descriptor file(open(path.c_str(), O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
  const int seals = fcntl(file.get(), F_GET_SEALS);
  const bool is_sound = seals >= 0 && (seals & F_SEAL_SHRINK) != 0 && lseek(file.get(), 0, SEEK_END) == file_size;
  return is_sound ? std::move(file) : Descriptor();
}

Descriptor new_ledger() {
  // Past that limit, even a memory file raises SIGXFSZ.
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur < file_size) {
    return {};
  }
  Descriptor file(memfd_create(file_name, MFD_CLOEXEC | MFD_ALLOW_SEALING));
  const bool is_sound = file && fchmod(file.get(), S_IRUSR | S_IWUSR) == 0 && ftruncate(file.get(), file_size) == 0 &&
                        fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) == 0;
  return is_sound ? std::move(file) : Descriptor();
}

void describe(LedgerEntry::Description& it, const Ledger::Name& name) {
  // The end of a path says the most.
  const std::size_t cut = name.text.size() - std::min(name.text.size(), it.text.size() - 1);
  name.text.copy(it.text.data(), it.text.size() - 1, cut);
  name.member.copy(it.member.data(), it.member.size() - 1);
  it.cause = static_cast<std::uint32_t>(name.cause);
  it.shown_from = static_cast<std::uint32_t>(name.shown_from - std::min(name.shown_from, cut));
  it.table = name.table;
  it.made_at = ticks_now();
  std::atomic_ref(it.kind).store(name.kind, std::memory_order_release);
}

/// It takes some milliseconds in a process that has only just started.
std::uint64_t measure_ticks_per_second() {
  std::this_thread::sleep_until(first_time + std::chrono::milliseconds(10));
  const sdk::Seconds time = Clock::now() - first_time;
  return static_cast<std::uint64_t>(static_cast<double>(ticks_now() - first_ticks) / time.count());
}

void append_entry(const Descriptor& file, off_t place, std::vector<LedgerEntry>& found) {
  LedgerEntry it{};
  if (pread(file.get(), &it, sizeof it, place) != sizeof it || it.description.kind == Kind::unfinished) {
    return;
  }
  if (std::uint64_t& rate = it.ticks_per_second; rate == 0) {
    rate = measure_ticks_per_second();
    constexpr off_t field = offsetof(LedgerEntry, ticks_per_second);
    [[maybe_unused]] const ssize_t written = pwrite(file.get(), &rate, sizeof rate, place + field);
  }
  found.push_back(it);
}

/// Most of the file is holes.
void append_entries(const Descriptor& file, std::vector<LedgerEntry>& found) {
  constexpr off_t size = sizeof(LedgerEntry);
  for (off_t data = lseek(file.get(), 0, SEEK_DATA); data >= 0;) {
    const off_t place = data / size * size;
    append_entry(file, place, found);
    data = lseek(file.get(), place + size, SEEK_DATA);
  }
}

}  // namespace

double LedgerEntry::to_seconds(std::uint64_t ticks) const {
  const std::uint64_t rate = load(ticks_per_second);
  return static_cast<double>(ticks) / static_cast<double>(rate != 0 ? rate : measure_ticks_per_second());
}

std::array<double, trace::causes> LedgerEntry::seconds() const {
  std::array<double, trace::causes> found{to_seconds(total(&Stripe::ticks))};
  for (std::size_t i = 1; i < found.size(); ++i) {
    found[i] = to_seconds(load(waited[i]));
  }
  return found;
}

Ledger& Ledger::own() {
  static std::atomic<Ledger*> ledger = nullptr;
  if (ledger == nullptr) {
    if (const sdk::SetupLock lock; ledger == nullptr) {
      ledger = new Ledger(std::string(sdk::environment(ledger_variable)));
    }
  }
  return *ledger;
}

Ledger::Ledger(const std::string& path) : file_(open_ledger(path)) {
  if (!file_) {
    file_ = new_ledger();
  }
  void* const start =
      mmap(nullptr, file_size, PROT_READ | PROT_WRITE, MAP_SHARED | (file_ ? 0 : MAP_ANONYMOUS), file_.get(), 0);
  if (start == MAP_FAILED) {
    throw std::bad_alloc();
  }
  madvise(start, file_size, MADV_NOHUGEPAGE);
  madvise(start, file_size, MADV_DONTDUMP);
  entries_ = {static_cast<LedgerEntry*>(start), capacity};
}

LedgerEntry& Ledger::entry(const Name& name) {
  const std::hash<std::string_view> hash;
  const std::uint64_t key =
      (hash(name.kind == Kind::note ? "" : name.text) ^ hash(name.member) * 3 ^ name.table * 5) | 1U;
  const auto take = [](LedgerEntry& it, std::uint64_t own_key, const Name& own_name) {
    std::uint64_t found = load(it.key);
    if (found == 0 && std::atomic_ref(it.key).compare_exchange_strong(found, own_key)) {
      describe(it.description, own_name);
      return true;
    }
    return found == own_key;
  };
  for (std::size_t probe = 0; probe < most_probes; ++probe) {
    if (LedgerEntry& it = entries_[reserved + (key / 2 + probe) % (capacity - reserved)]; take(it, key, name)) {
      return it;
    }
  }
  if (name.kind != Kind::table) {
    return entries_[1];
  }
  take(entries_[0], LedgerEntry::key_of_the_rest, {Kind::table, "(all other tables)"});
  return entries_[0];
}

std::string Ledger::path() const { return file_ ? fmt::format("/proc/{}/fd/{}", getpid(), file_.get()) : ""; }

std::vector<LedgerEntry> Ledger::read(std::span<const pid_t> processes) {
  std::vector<LedgerEntry> found;
  std::set<ino_t> seen;
  for (const pid_t process : processes) {
    const std::string directory = fmt::format("/proc/{}/fd/", process);
    const sdk::Listing listing = sdk::list_directory(directory);
    if (process == processes.front() && listing.error != 0) {
      throw listing.error == ENOENT
          ? Error(Code::not_found, fmt::format("there is no process {} on this node", process))
          : Error::from_errno(listing.error,
                              fmt::format("only its own user and root can look into process {}", process));
    }
    for (const std::string& name : listing.names) {
      struct stat status{};
      if (const Descriptor file = open_ledger(directory + name);
          file && fstat(file.get(), &status) == 0 && seen.insert(status.st_ino).second) {
        append_entries(file, found);
      }
    }
  }
  return found;
}

}  // namespace tenon::detail
