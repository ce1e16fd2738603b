// The reads of one gather, for all its columns together.
#pragma once

#include <deque>
#include <unordered_map>

#include <tenon/io/executor.hpp>
#include <tenon/table/column.hpp>

namespace tenon::table {

/// The chunks of some columns, behind one executor for each kind of chunk. Any number of threads use it at once.
class Store {
 public:
  Store(const Context& context, std::span<const std::shared_ptr<const io::Chunk>> chunks);

  [[nodiscard]] bool is_local() const { return is_local_; }

 private:
  friend class Plan;

  struct Place {
    std::size_t executor;
    std::uint64_t start;  // Among that executor's bytes.
  };

  Context context_;
  std::deque<io::Executor> executors_;
  std::unordered_map<const io::Chunk*, Place> places_;
  bool is_local_ = true;
};

/// Offsets must be read before the values that they lead to, so it works in rounds. Values all wait for the last one.
/// One thread uses it.
class Plan {
 public:
  /// `store` must outlast it.
  explicit Plan(const Store& store);

  /// For bytes that the next step needs.
  void read(const StoredBytes& from, std::uint64_t offset, std::span<std::byte> into) {
    add(next_, from, offset, into);
  }
  /// For bytes that no step needs.
  void fill(const StoredBytes& from, std::uint64_t offset, std::span<std::byte> into) {
    add(last_, from, offset, into);
  }
  /// They are done in the next round.
  ArrayParts::Jobs& jobs() { return jobs_; }
  /// Calls `step` after the next round.
  void then(std::function<void()> step) { steps_.push_back(std::move(step)); }

  void run();

 private:
  struct Reads {
    std::vector<std::vector<io::Read>> by_executor;
    std::map<const ReadRanges*, std::vector<io::Read>> by_reader{};
  };

  void add(Reads& reads, const StoredBytes& from, std::uint64_t offset, std::span<std::byte> into);
  void execute(Reads& reads) const;

  const Store* store_;
  Reads next_;
  Reads last_;
  ArrayParts::Jobs jobs_;
  std::vector<std::function<void()>> steps_;
  const io::Chunk* chunk_ = nullptr;  // The last one that was looked up.
  Store::Place place_{};
};

}  // namespace tenon::table
