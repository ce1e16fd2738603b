// libhdf5, reading a file's metadata from any store.
#pragma once

#include <hdf5.h>

#include <exception>
#include <map>
#include <mutex>
#include <optional>
#include <utility>

#include <tenon/sdk/fork.hpp>
#include <tenon/sdk/header_reader.hpp>
#include <tenon/sdk/wait.hpp>

namespace tenon::table::hdf5 {

/// Owns an identifier of any kind.
class Id {
 public:
  explicit Id(hid_t id) : id_(id) {}
  Id(Id&& other) noexcept : id_(std::exchange(other.id_, -1)) {}
  Id& operator=(Id&&) = delete;
  ~Id() {
    if (id_ >= 0) {
      H5Idec_ref(id_);
    }
  }

  operator hid_t() const { return id_; }  // NOLINT(google-explicit-constructor)
  hid_t release() { return std::exchange(id_, -1); }

 private:
  hid_t id_;
};

/// As it lies in the file.
struct StoredChunk {
  std::uint64_t number = 0;  ///< In C order of the chunks.
  std::uint64_t offset = 0;
  std::uint32_t size = 0;
  std::uint32_t skipped = 0;  ///< A bit for each filter that it has not gone through.
};

/// libhdf5 is not thread-safe, so these take turns at it, and every call needs one.
class File {
 public:
  File(Context context, HeaderReader reader);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() = default;

  [[nodiscard]] const Context& context() const { return context_; }
  [[nodiscard]] hid_t id() const { return id_; }
  [[nodiscard]] const storage::Reader& object() const { return reader_.file(); }

  /// For a call of libhdf5 that reads. If a read is slow while another file, a fork or an interruption may be waiting,
  /// the read fails, and the call is made again once the bytes have come.
  template <class Call>
  auto reading(Call call) {
    for (;; give_way()) {
      begin_call();
      if (auto result = call(); end_call()) {
        return result;
      }
    }
  }

  /// Throws the reader's error, or else libhdf5's, if `result` is negative.
  template <class T>
  T check(T result) const {
    if (static_cast<std::int64_t>(result) < 0) {
      fail();
    }
    return result;
  }
  /// "libhdf5 1.10.8 says: ...", of the last call.
  static std::string last_error();
  /// For a call that may fail, but not because the file could not be read.
  void rethrow_read_error() const;

  /// Where the chunk that starts at these coordinates is, or nothing if it was never written. Nothing of it is read.
  /// `room` is only there for libhdf5 to see, and has a chunk's size.
  std::optional<StoredChunk> find_chunk(hid_t dataset, const hsize_t* start, void* room);

 private:
  friend struct Driver;

  /// Has libhdf5 to itself, keeps it from printing its errors, and holds off forks and interruptions.
  class Turn {
   public:
    Turn();
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn();

    /// Lets others have their turns during `wait`, which must not throw.
    void pause(const std::function<void()>& wait);
    [[nodiscard]] bool should_pause() const;

   private:
    void begin();
    void end();

    std::unique_lock<std::timed_mutex> lock_;
    std::optional<sdk::ForkDelay> delay_;
    sdk::Clock::time_point began_;
    H5E_auto2_t print_ = nullptr;
    void* data_ = nullptr;
  };

  hid_t open();
  [[noreturn]] void fail() const;
  /// Null if the call should give way.
  const std::string* bytes_at(std::uint64_t offset, std::size_t size);
  void begin_call();
  /// Returns whether all its reads were answered.
  bool end_call();
  void give_way();
  /// Between two calls. It throws what `wait` has thrown.
  void pause(const std::function<void()>& wait);

  Context context_;
  HeaderReader reader_;
  std::map<std::pair<std::uint64_t, std::size_t>, std::string> read_;  // For this call, so that each try gets further.
  std::optional<Request> pending_;                                     // It has those two to itself.
  std::optional<sdk::Clock::time_point> call_began_;
  Turn turn_;
  std::exception_ptr read_error_;
  bool is_open_ = false;
  bool is_finding_chunk_ = false;
  std::optional<StoredChunk> chunk_;
  Id id_;
};

}  // namespace tenon::table::hdf5
