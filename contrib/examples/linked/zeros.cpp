// A storage component inside the application: zeros://N is an object of N zero bytes.
#include <algorithm>
#include <charconv>

#include <tenon/storage/component.hpp>

namespace {

using namespace tenon::storage;

class ZeroInput final : public Input {
 public:
  explicit ZeroInput(std::uint64_t size) : size_(size) {}
  std::uint64_t size() const override { return size_; }
  void read(std::uint64_t /*offset*/, std::span<std::byte> into) const override {
    std::ranges::fill(into, std::byte{});
  }

 private:
  std::uint64_t size_;
};

class Zeros final : public Component {
 public:
  using Component::Component;

  std::unique_ptr<Input> open(const Uri& uri) override {
    std::uint64_t size = 0;
    const char* const end = uri.authority.data() + uri.authority.size();
    if (std::from_chars(uri.authority.data(), end, size).ptr != end) {
      throw tenon::Error(tenon::Code::invalid_argument, uri.text + " does not give a size", 0, name());
    }
    return std::make_unique<ZeroInput>(size);
  }
};

}  // namespace

TENON_LINKED_COMPONENT(zeros, Zeros, {.name = "zeros", .priority = 50, .summary = "zero bytes", .keys = "zeros"});
