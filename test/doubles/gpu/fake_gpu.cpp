#include "test/doubles/gpu/fake_gpu.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <random>
#include <utility>

// NOLINTBEGIN(bugprone-reserved-identifier): they are null without AddressSanitizer.
extern "C" [[gnu::weak]] void __asan_poison_memory_region(const volatile void*, std::size_t);
extern "C" [[gnu::weak]] void __asan_unpoison_memory_region(const volatile void*, std::size_t);
// NOLINTEND(bugprone-reserved-identifier)

namespace fake {
namespace {

thread_local int last_error = ok;
thread_local bool is_in_host_function = false;
pid_t started_in = 0;

/// So that a kernel which passes the end of an allocation is caught within the last page too.
void guard_end(const Block& block, void (*mark)(const volatile void*, std::size_t)) {
  if (mark != nullptr) {
    mark(block.start + block.size, -block.size % 4096);
  }
}

void require(bool sound, const char* misuse) {
  if (!sound) {
    std::fprintf(stderr, "misuse of the GPU runtime: %s\n", misuse);
    std::abort();
  }
}

}  // namespace

Entered enter() {
  static auto* const mutex = new std::mutex;
  static auto* const machine = new Machine;
  require(started_in == 0 || started_in == getpid(), "a call in a forked child");
  require(!is_in_host_function, "a call from a host function");
  return {std::unique_lock(*mutex), machine};
}

void note(const std::string& line) {
  const char* const path = std::getenv("FAKE_LOG");
  if (const int fd = path == nullptr ? -1 : open(path, O_WRONLY | O_APPEND | O_CREAT, 0644); fd >= 0) {
    dprintf(fd, "%s\n", line.c_str());
    close(fd);
  }
}

int setting(const char* variable, int fallback) {
  const char* const value = std::getenv(variable);
  return value == nullptr ? fallback : std::atoi(value);
}

bool& is_relaxed() {
  thread_local bool relaxed = false;
  return relaxed;
}

bool Machine::is_forbidden() const { return captures_ != 0 && !is_relaxed(); }

int outcome(int status) {
  last_error = status == ok ? last_error : status;
  return status;
}

int take_last_error() { return std::exchange(last_error, ok); }

void Stream::run_until(std::size_t count) {
  for (; done < count; ++done) {
    const auto next = std::move(work.front());
    work.pop_front();
    next();
  }
}

Status Machine::count_devices(std::string_view vendor, int* count) {
  note("count");
  const char* const present = std::getenv("FAKE_GPU");
  const int status = present != nullptr && vendor == present ? setting("FAKE_STATUS", ok) : no_device;
  if (status == ok) {
    require(started_in == 0 || started_in == getpid(), "starting again in a forked child");
    started_in = getpid();
    *count = device_count;
  }
  return static_cast<Status>(status);
}

std::string Machine::pci_address(int device) { return device == 0 ? "0000:0A:00.0" : "0000:8B:00.0"; }

void Machine::set_up(int device) {
  if (contexts_.insert(device).second) {
    note("context " + std::to_string(device));
  }
}

Status Machine::allocate(int device, Type type, void** data, std::size_t size) {
  require(size != 0, "allocating nothing");
  if (size > device_memory) {
    return no_memory;
  }
  if (is_forbidden()) {
    return not_while_capturing;
  }
  const int fd = memfd_create("device", MFD_CLOEXEC);
  require(ftruncate(fd, static_cast<off_t>(size)) == 0, "no memory for the double");
  const auto map = [&](int protection) {
    return static_cast<std::byte*>(mmap(nullptr, size, protection, MAP_SHARED, fd, 0));
  };
  std::byte* const backing = map(PROT_READ | PROT_WRITE);
  std::byte* const start = type == Type::device ? map(PROT_NONE) : backing;
  close(fd);
  guard_end(blocks_[start] = {type, device, start, backing, size}, __asan_poison_memory_region);
  *data = start;
  note(type == Type::pinned ? "pinned" : "allocated");
  return ok;
}

Status Machine::release(void* data, bool from_host) {
  const Block* const block = find(data);
  require(block != nullptr && block->start == data && block->type != Type::registered &&
              (block->type == Type::pinned) == from_host,
          "freeing what was not allocated in that way");
  require(captures_ == 0, "freeing, which waits for the device, during a capture");
  require_idle(*block);
  guard_end(*block, __asan_unpoison_memory_region);
  munmap(block->backing, block->size);
  if (block->start != block->backing) {
    munmap(block->start, block->size);
  }
  blocks_.erase(block->start);
  note("freed");
  return ok;
}

Status Machine::register_memory(int device, void* data, std::size_t size, bool needs_writing) {
  constexpr int populate_write = 23;
  auto* const start = static_cast<std::byte*>(data);
  if (const int status = setting("FAKE_REGISTER", ok); status != ok) {
    return static_cast<Status>(status);
  }
  if (size >= std::size_t{512} << 30U) {  // From NVIDIA's driver 580.
    return bad_value;
  }
  if (const int status = setting("FAKE_READ_ONLY", ok); status != ok && !needs_writing) {
    return static_cast<Status>(status);
  }
  if (needs_writing && madvise(start - reinterpret_cast<std::uintptr_t>(start) % 4096, size, populate_write) != 0) {
    return bad_value;
  }
  require(find(start) == nullptr && find(start + size - 1) == nullptr, "registering twice, which HIP does not notice");
  blocks_[start] = {Type::registered, device, start, start, size};
  return ok;
}

void Machine::unregister_memory(void* data) {
  const Block* const block = find(data);
  require(block != nullptr && block->start == data && block->type == Type::registered, "unregistering other memory");
  require_idle(*block);
  blocks_.erase(block->start);
}

const Block* Machine::find(const void* pointer) const {
  const auto* const address = static_cast<const std::byte*>(pointer);
  auto after = blocks_.upper_bound(address);
  return after != blocks_.begin() && address < (--after)->first + after->second.size ? &after->second : nullptr;
}

void Machine::require_idle(const Block& block) const {
  require(in_use_.lower_bound(block.start) == in_use_.lower_bound(block.start + block.size),
          "freeing memory that a stream is yet to use");
}

/// Null if the range runs out of its allocation.
std::byte* Machine::reachable(const void* pointer, std::size_t size) const {
  auto* const address = static_cast<std::byte*>(const_cast<void*>(pointer));
  const Block* const block = find(pointer);
  if (block == nullptr) {
    return address;
  }
  return address + size <= block->start + block->size ? block->backing + (address - block->start) : nullptr;
}

Status Machine::copy(int device, void* stream, void* to, const void* from, std::size_t size) {
  std::byte* const target = reachable(to, size);
  const std::byte* const source = reachable(from, size);
  if (target == nullptr || source == nullptr) {
    return bad_value;
  }
  if (++copies_ == setting("FAKE_FAILING_COPY", 0)) {
    return launch_failure;
  }
  const auto queue = stream_of(device, stream);
  note(std::string("copy from ") + (find(from) == nullptr ? "pageable" : "known") + " memory, " +
       std::to_string(queue->work.size()) + " pending");
  submit(*queue, {to, from}, [=] { std::memcpy(target, source, size); });
  return ok;
}

Status Machine::fill(int device, void* stream, void* to, int value, std::size_t size) {
  std::byte* const target = reachable(to, size);
  if (target == nullptr || find(to) == nullptr) {
    return bad_value;
  }
  submit(*stream_of(device, stream), {to}, [=] { std::memset(target, value, size); });
  return ok;
}

void Machine::submit(Stream& stream, const std::vector<const void*>& uses, std::function<void()> work) {
  if (Graph* const graph = stream.capture) {
    graph->work.emplace_back([this, uses, work,
                              known = std::ranges::count_if(uses, std::bind_front(&Machine::find, this))] {
      require(std::ranges::count_if(uses, std::bind_front(&Machine::find, this)) == known, "a graph uses freed memory");
      work();
    });
    graph->unjoined[&stream] = graph->work.size();
    return;
  }
  std::vector<decltype(in_use_)::iterator> held;
  std::ranges::transform(uses, std::back_inserter(held),
                         [this](const void* it) { return in_use_.insert(static_cast<const std::byte*>(it)); });
  stream.work.emplace_back([this, held, work = std::move(work)] {
    work();
    std::ranges::for_each(held, [this](auto use) { in_use_.erase(use); });
  });
}

void Machine::call(int device, void* stream, std::function<void()> function) {
  Stream& queue = *stream_of(device, stream);
  int* const pending = queue.capture == nullptr ? &queue.pending_calls : nullptr;
  require(pending == nullptr || ++*pending <= 64,
          "so many host functions are pending that other threads cannot launch");
  submit(queue, {}, [pending, function = std::move(function)] {
    if (pending != nullptr) {
      --*pending;
    }
    is_in_host_function = true;
    function();
    is_in_host_function = false;
  });
}

Status Machine::load_kernel(const void* image, std::string_view signature) {
  const bool is_one = std::string_view(static_cast<const char*>(image)).find(signature) != std::string_view::npos;
  return is_one && setting("FAKE_KERNEL", 0) != 2 ? ok : bad_image;
}

void Machine::open_memory(int device, bool is_open) const {
  for (const auto& [start, block] : blocks_) {
    if (block.type == Type::device && block.device == device) {
      mprotect(block.start, block.size, is_open ? PROT_READ | PROT_WRITE : PROT_NONE);
    }
  }
}

Status Machine::launch(int device, void* stream, std::size_t threads, const tenon::accelerator::kernel::Job& job) {
  const auto queue = stream_of(device, stream);
  if (threads == 0 || queue->device != device) {
    return bad_value;
  }
  require(find(job.ids) != nullptr && find(job.out) != nullptr, "a kernel is given ordinary host memory");
  submit(*queue, {job.ids, job.out, job.table.runs, job.table.hot, job.sort.picks}, [=, this] {
    std::vector<std::uint64_t> order(threads - static_cast<std::size_t>(setting("FAKE_KERNEL", 0)) * threads / 2);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, std::minstd_rand(job.count));
    open_memory(device, true);
    for (std::size_t run = 0; run < job.table.run_count; ++run) {
      require(find(job.table.runs[run].start) != nullptr, "a kernel reads memory that is not registered");
    }
    for (const std::uint64_t thread : order) {
      tenon::accelerator::kernel::run(job, thread);
    }
    open_memory(device, false);
  });
  return ok;
}

void Machine::begin_capture(int device, void* stream) {
  Stream& origin = *stream_of(device, stream);
  origin.capture = &graphs_.emplace_back(Graph{&origin});
  ++captures_;
}

Graph* Machine::end_capture(int device, void* stream) {
  Graph* const graph = stream_of(device, stream)->capture;
  graph->unjoined.erase(graph->origin);
  require(graph->unjoined.empty(), "a stream has not joined the one that is captured");
  for (const auto& [handle, it] : streams_) {
    it->capture = it->capture == graph ? nullptr : it->capture;
  }
  --captures_;
  return graph;
}

void Machine::replay(int device, void* stream, const Graph& graph) {
  const auto queue = stream_of(device, stream);
  for (const auto& [event, position] : graph.records) {
    event_of(event) = {.device = device, .stream = queue, .position = queue->done + queue->work.size() + position};
  }
  std::ranges::copy(graph.work, std::back_inserter(queue->work));
}

Status Machine::synchronize(int device) {
  if (captures_ != 0) {  // In any mode.
    return not_while_capturing;
  }
  synchronize(device, nullptr);
  for (const auto& [handle, it] : streams_) {
    if (it->device == device) {
      synchronize(device, handle);
    }
  }
  return ok;
}

std::shared_ptr<Stream> Machine::stream_of(int device, void* handle) {
  if (handle == nullptr) {
    return default_streams_.try_emplace(device, std::make_shared<Stream>(Stream{.device = device})).first->second;
  }
  require(streams_.contains(handle), "an unknown stream");
  return streams_.at(handle);
}

void* Machine::create_stream(int device) {
  if (freed_handles_.empty()) {
    freed_handles_.push_back(&handles_.emplace_back());
  }
  void* const handle = freed_handles_.back();
  freed_handles_.pop_back();
  streams_.emplace(handle, std::make_shared<Stream>(Stream{.device = device}));
  return handle;
}

// Its work runs only for one of its events: nothing says when the real runtimes would get to it.
void Machine::destroy_stream(void* stream) {
  require(streams_.erase(stream) == 1, "destroying an unknown stream");
  freed_handles_.push_back(stream);
}

void Machine::synchronize(int device, void* stream) {
  const auto queue = stream_of(device, stream);
  require(queue->capture == nullptr, "waiting for a stream that is being captured");
  queue->run_until(queue->done + queue->work.size());
}

Event& Machine::event_of(void* handle) {
  require(events_.contains(handle), "an unknown event");
  return *events_.at(handle);
}

void* Machine::create_event(int device) {
  auto event = std::make_unique<Event>(Event{.device = device});
  void* const handle = event.get();
  events_.emplace(handle, std::move(event));
  return handle;
}

void Machine::destroy_event(void* event) { require(events_.erase(event) == 1, "destroying an unknown event"); }

Status Machine::record(int device, void* event, void* stream) {
  Event& point = event_of(event);
  const auto queue = stream_of(device, stream);
  if (queue->device != point.device) {
    return bad_handle;
  }
  point.stream = queue;
  point.capture = queue->capture;
  point.position = queue->capture != nullptr ? queue->capture->work.size() : queue->done + queue->work.size();
  return ok;
}

Status Machine::record_replays(int device, void* event, void* stream) {
  Graph* const graph = stream_of(device, stream)->capture;
  if (graph == nullptr) {
    return bad_value;
  }
  event_of(event).stream = stream_of(device, stream);  // Until the first replay, it is ready.
  graph->records.emplace_back(event, graph->work.size());
  return ok;
}

Status Machine::query(void* event) {
  Event& point = event_of(event);
  require(point.capture == nullptr, "asking about an event that was captured");
  if (is_forbidden()) {
    return not_while_capturing;
  }
  if (++point.polls > 2) {
    wait_for(event);
  }
  return point.stream->done >= point.position ? ok : not_ready;
}

void Machine::wait_for(void* event) { event_of(event).stream->run_until(event_of(event).position); }

void Machine::order_after(int device, void* stream, void* event) {
  Stream& waiter = *stream_of(device, stream);
  const Event point = event_of(event);
  require(waiter.capture == nullptr || waiter.capture == point.capture, "a capture waits for work outside it");
  if (point.capture == nullptr) {
    waiter.work.emplace_back([point] { point.stream->run_until(point.position); });
    return;
  }
  waiter.capture = point.capture;
  if (auto& unjoined = point.capture->unjoined; &waiter == point.capture->origin) {
    std::erase_if(unjoined, [&](auto it) { return it.first == point.stream.get() && it.second <= point.position; });
  }
}

}  // namespace fake
