// A machine with two GPUs, under the doubles of the CUDA and HIP runtimes. It is as unforgiving as they may be:
// the host faults on device memory, a stream does nothing until somebody waits for it, and misuse aborts.
//
// FAKE_GPU names the vendor that has devices, "cuda" or "hip"; FAKE_STATUS and FAKE_DRIVER make starting fail.
// FAKE_FAILING_COPY=N fails the Nth copy, FAKE_REGISTER is the status of registering memory, and FAKE_READ_ONLY that of
// doing so read-only. FAKE_KERNEL=1 breaks the kernel, or with 2 its loading. Otherwise the kernel's own code runs, in
// a shuffled order of threads. FAKE_LOG names a file that gets a line for each thing of note.
#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <tenon/accelerator/kernel.hpp>

namespace fake {

inline constexpr int device_count = 2;
inline constexpr std::size_t device_memory = 4UL << 30U;

// The numbers that both runtimes use.
enum Status {
  ok = 0,
  bad_value = 1,
  no_memory = 2,
  no_device = 100,
  bad_image = 200,
  bad_device = 101,
  bad_handle = 400,
  not_ready = 600,

  launch_failure = 719,
  not_while_capturing = 900
};

enum class Type { device, pinned, registered, managed };

struct Block {
  Type type;
  int device;
  std::byte* start;
  std::byte* backing;  ///< Where the bytes can be touched.
  std::size_t size;
};

struct Stream;

/// Its work is replayed in the order in which it was captured.
struct Graph {
  Stream* origin = nullptr;
  std::vector<std::function<void()>> work{};
  std::vector<std::pair<void*, std::size_t>> records{};  ///< Events that a replay records, after so much work.
  std::map<Stream*, std::size_t> unjoined{};  ///< How much work there was after the last of each other stream's.
};

struct Stream {
  int device = 0;
  Graph* capture = nullptr;
  std::deque<std::function<void()>> work{};
  std::size_t done = 0;
  int pending_calls = 0;

  void run_until(std::size_t count);
};

struct Event {
  int device = 0;
  std::shared_ptr<Stream> stream{};
  std::size_t position = 0;
  int polls = 0;
  Graph* capture = nullptr;
};

/// Get it through `enter`, which holds its lock.
class Machine {
 public:
  static Status count_devices(std::string_view vendor, int* count);
  static std::string pci_address(int device);

  /// Any call that needs a context makes one, as the real runtimes do.
  void set_up(int device);

  Status allocate(int device, Type type, void** data, std::size_t size);
  Status release(void* data, bool from_host);
  Status register_memory(int device, void* data, std::size_t size, bool needs_writing);
  void unregister_memory(void* data);
  const Block* find(const void* pointer) const;

  Status copy(int device, void* stream, void* to, const void* from, std::size_t size);
  Status fill(int device, void* stream, void* to, int value, std::size_t size);

  void call(int device, void* stream, std::function<void()> function);
  Status launch(int device, void* stream, std::size_t threads, const tenon::accelerator::kernel::Job& job);
  static Status load_kernel(const void* image, std::string_view signature);

  bool is_capturing(int device, void* stream) { return stream_of(device, stream)->capture != nullptr; }
  void begin_capture(int device, void* stream);
  Graph* end_capture(int device, void* stream);
  void replay(int device, void* stream, const Graph& graph);

  Status synchronize(int device);
  void* create_stream(int device);
  void destroy_stream(void* stream);
  void synchronize(int device, void* stream);

  void* create_event(int device);
  void destroy_event(void* event);
  Status record(int device, void* event, void* stream);
  Status record_replays(int device, void* event, void* stream);
  Status query(void* event);
  void wait_for(void* event);
  void order_after(int device, void* stream, void* event);

 private:
  std::shared_ptr<Stream> stream_of(int device, void* handle);
  Event& event_of(void* handle);
  std::byte* reachable(const void* pointer, std::size_t size) const;
  /// The memory that `uses` point into must stay until it has run.
  void submit(Stream& stream, const std::vector<const void*>& uses, std::function<void()> work);
  void open_memory(int device, bool is_open) const;
  /// For the calls that a capture forbids in every thread that has not opted out.
  [[nodiscard]] bool is_forbidden() const;
  void require_idle(const Block& block) const;

  std::set<int> contexts_;
  std::map<const std::byte*, Block> blocks_;
  std::map<void*, std::shared_ptr<Stream>> streams_;
  std::vector<void*> freed_handles_;  // A new stream gets one, even if the old one's work is still pending.
  std::deque<char> handles_;
  std::map<int, std::shared_ptr<Stream>> default_streams_;
  std::map<void*, std::unique_ptr<Event>> events_;
  std::multiset<const std::byte*> in_use_;
  std::deque<Graph> graphs_;
  int captures_ = 0;
  int copies_ = 0;
};

struct Entered {
  std::unique_lock<std::mutex> lock;
  Machine* machine;

  Machine* operator->() const { return machine; }
};

Entered enter();
void note(const std::string& line);
int setting(const char* variable, int fallback);

/// Whether this thread may do anything during a capture.
bool& is_relaxed();

/// Keeps a failure as the thread's last error.
int outcome(int status);
int take_last_error();

}  // namespace fake
