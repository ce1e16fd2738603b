// The contract of `cache` components. The checks use the real place, and leave a few small entries in it.
#include <tenon/cache/cache.hpp>
#include <tenon/cache/component.hpp>
#include <tenon/sdk/system.hpp>
#include <tenon/sdk/wait.hpp>

#include "utils/tenon_check/check.hpp"

namespace tenon::check {
namespace {

using cache::Cache;
using cache::Entry;

cache::Subject fresh_subject() { return {sdk::random_hex(32), "tenon_check", std::chrono::system_clock::now()}; }

std::unique_ptr<Entry> required_entry(Cache& cache, const cache::Subject& subject, std::uint64_t size) {
  std::unique_ptr<Entry> entry = cache.open(subject, size);
  require(entry != nullptr, "no entry could be made in its directory");
  return entry;
}

void has_a_place(Run& run) {
  const Context context = run.context();
  const auto& component = context.select<cache::Component>();
  require(component.directory().starts_with('/') && std::filesystem::is_directory(component.directory()),
          "its directory is not the absolute path of one that exists");
  require(component.room() != 0, "it has no room");
  require(component.largest_share() > 0 && component.largest_share() <= 1, "its largest share is not from 0 to 1");
}

void keeps_a_value(Run& run) {
  const cache::Subject subject = fresh_subject();
  in_forked_child([&] { run.context().state<Cache>().remember(subject, "kept"); });
  require_equal(run.context().state<Cache>().recall(subject).value_or("nothing"), "kept", "another process's value");
}

void has_sparse_files(Run& run) {
  constexpr std::uint64_t blocks = 1U << 20U;
  const Context context = run.context();
  auto& cache = context.state<Cache>();
  const cache::Subject subject = fresh_subject();
  const std::uint64_t before = cache.list().bytes;
  const auto entry = required_entry(cache, subject, blocks * Entry::block_bytes);
  cache.write(subject, {*entry, {blocks - 1, blocks}}, blocks - 1, std::vector<std::byte>(Entry::block_bytes));
  require(entry->has({blocks - 1, blocks}), "the last block of a large entry was not kept");
  require(cache.list().bytes < before + entry->size() / 2, "an entry takes room for the blocks that it lacks");
}

void writes_a_block_once(Run& run) {
  const Context context = run.context();
  auto& cache = context.state<Cache>();
  const cache::Subject subject = fresh_subject();
  std::atomic<unsigned> writers = 0;
  on_threads(6, [&](Random&) {
    const auto entry = required_entry(cache, subject, 1);
    if (const Entry::Claim claim(*entry, entry->all()); !entry->has(entry->all())) {
      ++writers;
      sdk::sleep_unless_interrupted(sdk::Seconds(0.05));
      cache.write(subject, claim, 0, std::array<std::byte, 1>());
    }
  });
  require(writers == 1, "several writers had one block at once, so its file system lacks locks");
}

constexpr std::array checks{
    Check{"has a directory with room", has_a_place, true}, Check{"keeps a value for another process", keeps_a_value},
    Check{"has sparse files", has_sparse_files}, Check{"lets one writer at a time have a block", writes_a_block_once}};

}  // namespace

Suite cache_suite() { return checks; }

}  // namespace tenon::check
