// A pickle as plain data. Nothing in it is imported or called.
#pragma once

#include <cstdint>
#include <deque>
#include <string_view>
#include <vector>

namespace tenon::table::pickle {

inline constexpr std::size_t max_bytes = 256U << 20U;
inline constexpr std::size_t max_values = 1U << 24U;

/// Values may be shared, and may contain themselves.
struct Value {
  enum class Kind : std::uint8_t {
    other,  ///< None, a float, bytes and the like.
    integer,
    text,
    global,      ///< Its items are its module and its name.
    sequence,    ///< A list or a tuple.
    dict,        ///< Keys and values alternate in its items.
    object,      ///< What a call would give. Its items are the callable and the arguments.
    persistent,  ///< Its item is the id of something outside the pickle.
  };

  Kind kind = Kind::other;
  std::int64_t integer = 0;
  std::string_view text{};
  std::vector<const Value*> items{};
  Value* contents = nullptr;     ///< Of an object: the dict or the sequence of what was put into it.
  const Value* state = nullptr;  ///< Of an object.

  /// Whether it is that global. An empty `name` stands for any.
  [[nodiscard]] bool is(std::string_view module, std::string_view name = {}) const {
    return kind == Kind::global && items[0]->text == module && (name.empty() || items[1]->text == name);
  }
};

class Pickle {
 public:
  /// Of protocol 2 to 5. `bytes` must outlast it. Throws `Code::bad_format`.
  explicit Pickle(std::string_view bytes);

  [[nodiscard]] const Value& root() const { return *root_; }
  [[nodiscard]] const std::deque<Value>& values() const { return values_; }
  /// How many of the bytes it takes.
  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  std::deque<Value> values_;
  const Value* root_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace tenon::table::pickle
