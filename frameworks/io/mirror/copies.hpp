// Reading a remote layout through the node's cache, and starting over when that loses a file.
#pragma once

#include <bit>

#include <tenon/sdk/copiers.hpp>
#include <tenon/trace/account.hpp>

#include "frameworks/io/gather/batches.hpp"
#include "frameworks/io/mirror/mirror.hpp"
#include "frameworks/io/params.hpp"

namespace tenon::io {

/// A `Reader` is made from a context and a layout, and reads batches of that. Thread-safe.
template <class Reader>
class Copies {
 public:
  /// `origin` must outlast it.
  Copies(Context context, const Layout& origin) : context_(std::move(context)), origin_(&origin) {}

  /// Fetches what the node lacks of the batch, and calls `use(reader, has_fetched)` for it, perhaps twice. Returns
  /// false if the cache has failed, so that the caller must read from the service.
  template <class Batch, class Use>
  bool read(const Batch& batch, Use use) {
    return attempt([&](Readers& readers) {
      bool has_fetched = false;
      Reader& reader = prepare(readers, batch, has_fetched);
      use(reader, has_fetched);
      // A table of many parts may evict its own, whose room is free only once they are closed.
      if (has_fetched && readers.mirror.holds_evicted()) {
        replace(&readers);
      }
    });
  }

  /// Fetches everything, and returns the layout of the copy, or null if that is not complete.
  std::shared_ptr<const Layout> copy_all() {
    std::shared_ptr<const Layout> local;
    attempt([&](Readers& readers) {
      readers.mirror.fill_all();
      local = readers.mirror.is_complete() ? readers.mirror.complete() : nullptr;
    });
    return local;
  }

 private:
  /// For each of a mirror's layouts.
  struct Readers {
    Readers(const Context& context, const Layout& origin)
        : mirror(origin), local(context, mirror.local()), mixed(context, mirror.mixed()) {}

    Mirror mirror;
    Reader local;
    Reader mixed;
    sdk::PerProcess<Reader> complete;
    std::atomic<bool> is_complete = false;
    std::shared_ptr<const Layout> complete_layout;  // It is set once, under the lock, before the flag.
    std::atomic<std::uint64_t> hits = 0;            // Batches since the last one that had a miss.
  };

  template <class Work>
  bool attempt(Work work) {
    for (int tries = 0; tries < 2; ++tries) {
      const std::shared_ptr<Readers> readers = replace(nullptr);
      try {
        work(*readers);
        return true;
      } catch (const Error& error) {
        // An invalid argument is a sink's objection to the rows themselves.
        if (error.code() == Code::interrupted || error.code() == Code::invalid_argument ||
            error.component().starts_with("storage/")) {
          throw;
        }
        context_.log("cache").write(Level::info, std::string("rows are fetched again: ") + error.what());
        replace(readers.get());
      }
    }
    return false;
  }

  /// Returns the current ones, which are new if they were `stale`. None is made or destroyed under the lock.
  std::shared_ptr<Readers> replace(const Readers* stale) {
    if (const std::scoped_lock lock(mutex); readers_.get() != stale) {
      return readers_;
    }
    auto other = std::make_shared<Readers>(context_, *origin_);
    const std::scoped_lock lock(mutex);
    if (readers_.get() == stale) {
      readers_.swap(other);
    }
    return readers_;
  }

  template <class Batch>
  Reader& prepare(Readers& readers, const Batch& batch, bool& has_fetched) {
    if (readers.is_complete.load(std::memory_order_acquire)) {
      return readers.complete.get(context_, readers.complete_layout);
    }
    if (!has_all(readers.mirror, batch)) {
      has_fetched = readers.mirror.fill(batch.size(), [&](const Visitor& visit) { locate_all(batch, visit); });
      readers.hits = 0;
      if (!has_all(readers.mirror, batch)) {
        trace::note(context_.log("cache"), "not kept", trace::Cause::service,
                    "its rows are fetched again and again, since the node's cache is off, full or missing. See "
                    "'tenon cache list'. Raise cache_base_size, or set cache_disk_dir to a larger local disk.");
        return readers.mixed;
      }
    }
    if (std::has_single_bit(++readers.hits) && readers.mirror.is_complete()) {
      std::shared_ptr<const Layout> layout = readers.mirror.complete();
      const std::scoped_lock lock(mutex);
      if (!readers.complete_layout) {
        readers.complete_layout.swap(layout);
      }
      readers.is_complete = true;
    }
    return readers.local;
  }

  template <class Batch>
  void locate_all(const Batch& batch, const Visitor& visit) const {
    if (origin_->traits.cuts_rows) {
      for_each_window(batch, params::window.fallback, [&](auto items) { batch.locate(items, visit); });
    } else {
      batch.locate(0, batch.size(), visit);
    }
  }

  template <class Batch>
  [[nodiscard]] bool has_all(const Mirror& mirror, const Batch& batch) const {
    std::atomic<bool> has_all = true;
    const Visitor check = [&](std::span<const Piece> pieces, std::span<const Axis> axes) {
      if (has_all && !mirror.has(pieces, axes)) {
        has_all = false;
      }
    };
    if (origin_->traits.cuts_rows) {
      locate_all(batch, check);
    } else {
      copiers_->share(batch.size(), 0, [&](std::size_t first, std::size_t last) { batch.locate(first, last, check); });
    }
    return has_all;
  }

  // One for all tables, since `fork` waits for each.
  static inline sdk::ForkSafeMutex& mutex = *new sdk::ForkSafeMutex;

  Context context_;
  const Layout* origin_;
  Copiers* copiers_ = &context_.state<Copiers>();
  std::shared_ptr<Readers> readers_;
};

}  // namespace tenon::io
