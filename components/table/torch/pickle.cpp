#include "pickle.hpp"

#include <cstring>
#include <unordered_map>

#include <fmt/core.h>

#include <tenon/table/component.hpp>

namespace tenon::table::pickle {
namespace {

using Kind = Value::Kind;
using Items = std::vector<const Value*>;

[[noreturn]] void damaged() { refuse("its pickle is truncated or damaged"); }

/// The stack machine of Python's pickletools.
class Machine {
 public:
  Machine(std::string_view bytes, std::deque<Value>& values) : rest_(bytes), values_(&values) {}

  const Value* run() {
    for (auto code = number<std::uint8_t>(); code != '.'; code = number<std::uint8_t>()) {
      if (!push_scalar(code) && !build(code) && !rearrange(code)) {
        refuse(fmt::format("its pickle is damaged, or has an unusual protocol: the opcode 0x{:02x} is not read", code));
      }
      if (values_->size() > max_values || stack_.size() + marks_.size() + memo_.size() > 2 * max_values) {
        refuse(fmt::format("its pickle has more than the limit of {} values", max_values));
      }
    }
    return pop();
  }

  [[nodiscard]] std::size_t unread() const { return rest_.size(); }

 private:
  bool push_scalar(std::uint8_t code) {
    switch (code) {  // clang-format off
      case 'K': return push_integer(number<std::uint8_t>());
      case 'M': return push_integer(number<std::uint16_t>());
      case 'J': return push_integer(number<std::int32_t>());
      case 0x88: case 0x89: return push_integer(code == 0x88 ? 1 : 0);
      case 0x8a: return push_long(counted<std::uint8_t>());
      case 0x8b: return push_long(counted<std::uint32_t>());
      case 0x8c: case 'U': return push_text(counted<std::uint8_t>());
      case 'X': case 'T': return push_text(counted<std::uint32_t>());
      case 0x8d: return push_text(counted<std::uint64_t>());
      case 'N': return push({});
      case 'G': return push({.text = take(sizeof(double))});
      case 'C': return push({.text = counted<std::uint8_t>()});
      case 'B': return push({.text = counted<std::uint32_t>()});
      case 0x8e: case 0x96: return push({.text = counted<std::uint64_t>()});
      default: return false;
    }  // clang-format on
  }

  bool build(std::uint8_t code) {
    switch (code) {  // clang-format off
      case ')': case ']': case 0x8f: return push_made(Kind::sequence, {});
      case 0x85: case 0x86: case 0x87: return push_made(Kind::sequence, pop(code - 0x84U));
      case 't': case 'l': case 0x91: return push_made(Kind::sequence, pop_to_mark());
      case '}': return push_made(Kind::dict, {});
      case 'a': return add(Kind::sequence, pop(1));
      case 'e': case 0x90: return add(Kind::sequence, pop_to_mark());
      case 's': return add(Kind::dict, pop(2));
      case 'u': return add(Kind::dict, pop_to_mark());
      case 'c': return push_text(line()) && push_text(line()) && push_made(Kind::global, pop(2));
      case 0x93: return push_made(Kind::global, pop(2));
      case 'R': case 0x81: return push_made(Kind::object, pop(2));
      case 0x92: return push_made(Kind::object, pop(3));
      case 'Q': return push_made(Kind::persistent, pop(1));
      case 'b': return set_state(pop());
      default: return false;
    }  // clang-format on
  }

  bool rearrange(std::uint8_t code) {
    switch (code) {  // clang-format off
      case 0x80: take(1); break;  // The protocol.
      case 0x95: take(8); break;  // The size of a frame.
      case '(': marks_.push_back(stack_.size()); break;
      case '0': pop(); break;
      case '1': pop_to_mark(); break;
      case 'q': remember(number<std::uint8_t>()); break;
      case 'r': remember(number<std::uint32_t>()); break;
      case 0x94: remember(memo_.size()); break;
      case 'h': recall(number<std::uint8_t>()); break;
      case 'j': recall(number<std::uint32_t>()); break;
      default: return false;
    }  // clang-format on
    return true;
  }

  std::string_view take(std::uint64_t size) {
    if (size > rest_.size()) {
      damaged();
    }
    return std::exchange(rest_, rest_.substr(size)).substr(0, size);
  }

  template <class T>
  T number() {
    T value{};
    std::memcpy(&value, take(sizeof value).data(), sizeof value);  // NOLINT(bugprone-suspicious-stringview-data-usage)
    return value;
  }

  template <class Size>
  std::string_view counted() {
    return take(number<Size>());
  }

  std::string_view line() {
    const std::string_view text = take(rest_.find('\n'));
    take(1);
    return text;
  }

  bool push(Value value) {
    stack_.push_back(&values_->emplace_back(std::move(value)));
    return true;
  }

  bool push_integer(std::int64_t integer) { return push({.kind = Kind::integer, .integer = integer}); }
  bool push_text(std::string_view text) { return push({.kind = Kind::text, .text = text}); }
  bool push_made(Kind kind, Items items) { return push({.kind = kind, .items = std::move(items)}); }

  bool push_long(std::string_view bytes) {
    std::int64_t integer = !bytes.empty() && static_cast<signed char>(bytes.back()) < 0 ? -1 : 0;
    bytes.copy(reinterpret_cast<char*>(&integer), sizeof integer);
    return bytes.size() <= sizeof integer ? push_integer(integer) : push({});
  }

  Value& top() {
    if (stack_.empty()) {
      damaged();
    }
    return *stack_.back();
  }

  const Value* pop() { return pop(1).front(); }

  Items pop(std::size_t count) {
    if (count > stack_.size()) {
      damaged();
    }
    Items items(stack_.end() - static_cast<std::ptrdiff_t>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return items;
  }

  Items pop_to_mark() {
    if (marks_.empty()) {
      damaged();
    }
    const std::size_t mark = marks_.back();
    marks_.pop_back();
    return pop(stack_.size() - mark);
  }

  bool add(Kind kind, const Items& items) {
    Value* into = &top();
    if (into->kind == Kind::object) {
      into = into->contents = into->contents != nullptr ? into->contents : &values_->emplace_back(Value{kind});
    }
    if (into->kind != kind || (kind == Kind::dict && items.size() % 2 != 0)) {
      damaged();
    }
    into->items.insert(into->items.end(), items.begin(), items.end());
    return true;
  }

  bool set_state(const Value* state) {
    top().state = state;
    return true;
  }

  void remember(std::size_t key) { memo_[key] = &top(); }

  void recall(std::size_t key) {
    const auto found = memo_.find(key);
    if (found == memo_.end()) {
      damaged();
    }
    stack_.push_back(found->second);
  }

  std::string_view rest_;
  std::deque<Value>* values_;
  std::vector<Value*> stack_;
  std::vector<std::size_t> marks_;
  std::unordered_map<std::size_t, Value*> memo_;
};

}  // namespace

Pickle::Pickle(std::string_view bytes) {
  Machine machine(bytes, values_);
  root_ = machine.run();
  size_ = bytes.size() - machine.unread();
}

}  // namespace tenon::table::pickle
