#include "driver.hpp"

#if __has_include(<H5FDdevelop.h>)
#include <H5FDdevelop.h>
#endif

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include <tenon/sdk/scope_exit.hpp>
#include <tenon/sdk/text.hpp>
#include <tenon/table/component.hpp>

namespace tenon::table::hdf5 {
namespace {

using namespace std::chrono_literals;

struct Library {
  std::timed_mutex mutex;
  std::atomic<unsigned> waiting = 0;
};

sdk::PerProcess<Library> library;
std::atomic<bool> is_in_use = false;  // A child inherits it, as it does libhdf5's own lock.
File* current = nullptr;              // Whoever holds that lock.

}  // namespace

/// A virtual file driver for the current file.
struct Driver : H5FD_t {
  File* file = current;
  haddr_t end = 0;

  /// A link to another file must not be taken for one within this.
  static H5FD_t* open(const char* /*name*/, unsigned /*flags*/, hid_t /*access*/, haddr_t /*most*/) {
    return std::exchange(current->is_open_, true) ? nullptr : new (std::nothrow) Driver{};
  }

  static herr_t read(H5FD_t* self, H5FD_mem_t kind, hid_t /*transfer*/, haddr_t offset, std::size_t size, void* into) {
    File& file = *static_cast<Driver*>(self)->file;
    try {
      if (kind == H5FD_MEM_DRAW && file.is_finding_chunk_) {
        file.chunk_ = {0, offset, static_cast<std::uint32_t>(std::min<std::size_t>(size, UINT32_MAX))};
        return 0;
      }
      // libhdf5 reads a little past the end on a guess, and expects zeros there.
      const std::uint64_t length = file.reader_.file().size();
      const std::size_t present = std::min<std::uint64_t>(size, length - std::min<std::uint64_t>(offset, length));
      std::memset(into, 0, size);
      const std::string* const bytes = file.bytes_at(std::min<std::uint64_t>(offset, length), present);
      if (bytes == nullptr) {
        return -1;
      }
      bytes->copy(static_cast<char*>(into), present);
      return 0;
    } catch (...) {
      file.read_error_ = std::current_exception();
      return -1;
    }
  }

  static H5FD_class_t describe() {
    H5FD_class_t it{};
#ifdef H5FD_CLASS_VERSION
    it.version = H5FD_CLASS_VERSION;
    it.value = 411;  // From the range for private use.
#endif
    it.name = "tenon";
    it.maxaddr = INT64_MAX;
    it.fc_degree = H5F_CLOSE_STRONG;
    it.open = open;
    it.close = [](H5FD_t* self) {
      delete static_cast<Driver*>(self);
      return 0;
    };
    it.get_eoa = [](const H5FD_t* self, H5FD_mem_t) { return static_cast<const Driver*>(self)->end; };
    it.set_eoa = [](H5FD_t* self, H5FD_mem_t, haddr_t end) {
      static_cast<Driver*>(self)->end = end;
      return 0;
    };
    it.get_eof = [](const H5FD_t* self, H5FD_mem_t) -> haddr_t {
      return static_cast<const Driver*>(self)->file->reader_.file().size();
    };
    it.read = read;
    it.write = [](H5FD_t*, H5FD_mem_t, hid_t, haddr_t, std::size_t, const void*) { return -1; };
    return it;
  }
};

File::Turn::Turn() {
  ++library.get().waiting;
  const sdk::ScopeExit leave([] { --library.get().waiting; });
  lock_ = sdk::lock_unless_interrupted(library.get().mutex);
  if (is_in_use) {
    throw Error(Code::forked,
                "this process was forked while another thread was opening an HDF5 file, so it cannot open one");
  }
  begin();
}

File::Turn::~Turn() { end(); }

void File::Turn::begin() {
  delay_.emplace();
  began_ = sdk::Clock::now();
  is_in_use = true;
  H5Eget_auto2(H5E_DEFAULT, &print_, &data_);
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
}

void File::Turn::end() {
  H5Eset_auto2(H5E_DEFAULT, print_, data_);
  is_in_use = false;
  delay_.reset();
}

bool File::Turn::should_pause() const {
  return sdk::ForkDelay::is_fork_waiting() || sdk::Clock::now() - began_ > 200ms;
}

// Even an interrupted thread needs its turn again, to close the file.
void File::Turn::pause(const std::function<void()>& wait) {
  end();
  lock_.unlock();
  wait();
  ++library.get().waiting;
  lock_.lock();
  --library.get().waiting;
  begin();
}

File::File(Context context, HeaderReader reader)
    : context_(std::move(context)), reader_(std::move(reader)), id_(open()) {}

hid_t File::open() {
  static const H5FD_class_t description = Driver::describe();
  const Id driver(check(H5FDregister(&description)));
  const Id access(check(H5Pcreate(H5P_FILE_ACCESS)));
  check(H5Pset_driver(access, driver, nullptr));
  Id file = reading([&] {
    is_open_ = false;
    return Id(H5Fopen("tenon", H5F_ACC_RDONLY, access));
  });
  check<hid_t>(file);
  return file.release();
}

// It waits about as long as starting the call again would take.
const std::string* File::bytes_at(std::uint64_t offset, std::size_t size) {
  if (pending_) {
    return nullptr;
  }
  std::string& bytes = read_[{offset, size}];
  const auto fetch = [this, &bytes, offset, size] { bytes = reader_.read(offset, size); };
  if (bytes.size() == size) {
    return &bytes;
  }
  if (!call_began_ || reader_.has(offset, size)) {
    fetch();
    return &bytes;
  }
  const auto patience = std::clamp<sdk::Clock::duration>(sdk::Clock::now() - *call_began_, 1ms, 50ms);
  Request& request = pending_.emplace(context_.start(fetch));
  for (const auto asked = sdk::Clock::now(); !request.ready(patience);) {
    if (library.get().waiting != 0 || sdk::ForkDelay::is_fork_waiting() || sdk::Clock::now() - asked > 200ms) {
      return nullptr;
    }
  }
  const Request done = std::move(request);
  pending_.reset();
  done.wait();
  return &bytes;
}

void File::begin_call() {
  if (turn_.should_pause()) {
    pause(sdk::interruption_point);
  }
  current = this;
  call_began_ = sdk::Clock::now();
}

bool File::end_call() {
  call_began_.reset();
  if (!pending_) {
    read_.clear();
  }
  return !pending_;
}

void File::give_way() {
  if (!pending_) {
    return;
  }
  const Request request = std::move(*pending_);
  pending_.reset();
  if (read_error_) {
    request.cancel();
  }
  pause([&] { request.wait(); });
}

void File::pause(const std::function<void()>& wait) {
  turn_.pause([&] {
    try {
      wait();
    } catch (...) {
      read_error_ = read_error_ ? read_error_ : std::current_exception();
    }
  });
  rethrow_read_error();
}

void File::rethrow_read_error() const {
  if (read_error_) {
    std::rethrow_exception(read_error_);
  }
}

void File::fail() const {
  rethrow_read_error();
  refuse("it is truncated, damaged, too new or still being written; " + last_error());
}

std::string File::last_error() {
  std::array<char, 256> cause{};
  const auto take_deepest = [](unsigned depth, const H5E_error2_t* error, void* into) {
    if (depth == 0 && error->desc != nullptr) {
      std::string_view(error->desc).copy(static_cast<char*>(into), sizeof cause - 1);
    }
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, take_deepest, cause.data());
  return fmt::format("libhdf5 {}.{}.{} says: {}", H5_VERS_MAJOR, H5_VERS_MINOR, H5_VERS_RELEASE,
                     sdk::printable(cause.data()));
}

// H5Dget_chunk_info takes time that grows with the number of chunks, and versions differ on the user block. So this
// asks libhdf5 to read the chunk, and notes where it would.
std::optional<StoredChunk> File::find_chunk(hid_t dataset, const hsize_t* start, void* room) {
  std::uint32_t filters = 0;
  chunk_.reset();
  is_finding_chunk_ = true;
  reading([&] { return H5Dread_chunk(dataset, H5P_DEFAULT, start, &filters, room); });
  is_finding_chunk_ = false;
  rethrow_read_error();
  return chunk_ ? std::optional(StoredChunk{0, chunk_->offset, chunk_->size, filters}) : std::nullopt;
}

}  // namespace tenon::table::hdf5
