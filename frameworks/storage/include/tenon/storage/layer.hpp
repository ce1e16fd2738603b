// For `storage` components that wrap others. Each class forwards every call, so a layer overrides only what it needs.
#pragma once

#include <array>

#include <tenon/storage/component.hpp>

namespace tenon::storage {

/// Every byte passes through `read`, which may change it. A local file is then read as a service is, which is slow.
/// The node's cache keeps nothing of what it gives.
class InputFilter : public Input {
 public:
  explicit InputFilter(std::unique_ptr<Input> next) : next_(std::move(next)) {}

  [[nodiscard]] std::uint64_t size() const override { return next_->size(); }
  [[nodiscard]] std::string version() const override { return next_->version(); }
  [[nodiscard]] bool has_strong_version() const override { return next_->has_strong_version(); }
  void read(std::uint64_t offset, std::span<std::byte> into) const override { next_->read(offset, into); }
  void require_unchanged() const override { next_->require_unchanged(); }

  /// `bytes` are those that this filter gave, so the next one gets its own.
  void depend_on(std::uint64_t offset, std::string_view bytes) const override {
    if (next_->file() != nullptr && size() == next_->size() && !bytes.empty()) {
      std::string stored(bytes.size(), '\0');
      next_->read(offset, std::as_writable_bytes(std::span(stored)));
      next_->depend_on(offset, stored);
    }
  }

 protected:
  [[nodiscard]] const Input& next() const { return *next_; }

 private:
  std::unique_ptr<Input> next_;
};

/// Sees which bytes are read, and cannot change them. A local file keeps its speed.
class InputObserver : public InputFilter {
 public:
  using InputFilter::InputFilter;

  /// Any number of threads call it at once. If it throws, the read fails.
  virtual void observe(std::span<const io::ByteRange> ranges) const = 0;

  void read(std::uint64_t offset, std::span<std::byte> into) const final {
    observe(std::array{io::ByteRange{offset, into.size()}});
    next().read(offset, into);
  }

  void note_reads(std::span<const io::ByteRange> ranges) const final {
    observe(ranges);
    next().note_reads(ranges);
  }

  void depend_on(std::uint64_t offset, std::string_view bytes) const final { next().depend_on(offset, bytes); }
  [[nodiscard]] std::string address() const final { return next().address(); }
  [[nodiscard]] const io::File* file() const final { return next().file(); }
  [[nodiscard]] bool is_observed() const final { return true; }
};

/// Declare it with `.layer = true`.
class Layer : public Component {
 public:
  using Component::Component;

  std::unique_ptr<Input> open(const Uri& uri) override { return wrapped().open(uri); }
  Entry stat(const Uri& uri) override { return wrapped().stat(uri); }
  std::string snapshot(const Uri& uri, Snapshots& known) override { return wrapped().snapshot(uri, known); }
  [[nodiscard]] Capabilities capabilities() const override { return wrapped().capabilities(); }
  std::unique_ptr<Output> create(const Uri& uri, const WriteOptions& options) override {
    return wrapped().create(uri, options);
  }
  void remove(const Uri& uri) override { wrapped().remove(uri); }
  void make_directory(const Uri& uri) override { wrapped().make_directory(uri); }
  Pages list(const Uri& directory) override { return wrapped().list(directory); }
  void rename(const Uri& from, const Uri& to, const RenameOptions& options) override {
    wrapped().rename(from, to, options);
  }

 private:
  [[nodiscard]] Component& wrapped() const { return next<Component>(); }
};

}  // namespace tenon::storage
