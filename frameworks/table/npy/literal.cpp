#include "frameworks/table/npy/literal.hpp"

#include <algorithm>
#include <limits>
#include <span>

#include <fmt/core.h>

#include <tenon/sdk/text.hpp>

namespace tenon::npy {
namespace {

constexpr int max_nesting = 64;
constexpr std::size_t max_values = 1U << 20U;

class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text) {}

  Literal whole() {
    Literal literal = value(0);
    if (peek() != '\0' || at_ != text_.size()) {
      fail("the end");
    }
    return literal;
  }

 private:
  Literal value(int depth) {
    if (depth > max_nesting || ++values_ > max_values) {
      throw Malformed(
          fmt::format("it exceeds the limit of {} levels of nesting or {} values", max_nesting, max_values));
    }
    const char first = peek();
    const std::size_t start = at_;
    Literal literal = first == '('   ? container(Literal::Kind::tuple, ')', depth)
                      : first == '[' ? container(Literal::Kind::list, ']', depth)
                      : first == '{' ? container(Literal::Kind::dict, '}', depth)
                                     : atom();
    literal.source = text_.substr(start, at_ - start);
    return literal;
  }

  Literal container(Literal::Kind kind, char close, int depth) {
    Literal literal{.kind = kind};
    for (++at_; peek() != close;) {
      literal.items.push_back(value(depth + 1));
      if (kind == Literal::Kind::dict) {
        expect(':');
        literal.items.push_back(value(depth + 1));
      }
      if (peek() != close) {
        expect(',');
      }
    }
    ++at_;
    return literal;
  }

  Literal atom() {
    const std::size_t start = at_;
    at_ = std::min(text_.find_first_of(" \t\r\n,:()[]{}'\"", at_), text_.size());
    const std::string_view word = text_.substr(start, at_ - start);
    if (at_ < text_.size() && (text_[at_] == '\'' || text_[at_] == '"') &&
        (word.empty() || word == "u" || word == "b")) {
      return string();
    }
    if (word.empty()) {
      fail("a value");
    }
    return {.kind = Literal::Kind::word, .text = word};
  }

  Literal string() {
    const char quote = text_[at_++];
    for (const std::size_t start = at_; at_ < text_.size(); at_ += text_[at_] == '\\' ? 2U : 1U) {
      if (text_[at_] == quote) {
        return {.kind = Literal::Kind::string, .text = text_.substr(start, at_++ - start)};
      }
    }
    fail("a closing quote");
  }

  char peek() {
    at_ = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size());
    return at_ < text_.size() ? text_[at_] : '\0';
  }

  void expect(char wanted) {
    if (peek() != wanted) {
      fail(fmt::format("'{}'", wanted));
    }
    ++at_;
  }

  [[noreturn]] void fail(std::string_view wanted) const {
    throw Malformed(fmt::format("expected {} at character {}", wanted, std::min(at_, text_.size()) + 1));
  }

  std::string_view text_;
  std::size_t at_ = 0;
  std::size_t values_ = 0;
};

}  // namespace

Literal Literal::parse(std::string_view text) { return Parser(text).whole(); }

const Literal& Literal::at(std::string_view key) const {
  for (std::size_t i = 0; i < items.size(); i += 2) {
    if (items[i].text == key) {
      return items[i + 1];
    }
  }
  throw Malformed(fmt::format("it has no '{}'", key));
}

std::vector<std::uint64_t> Literal::to_shape() const {
  std::vector<std::uint64_t> shape;
  for (const Literal& item : kind == Kind::tuple ? std::span(items) : std::span(this, 1)) {
    // Python 2 wrote long integers with an L.
    const auto size =
        sdk::to_number<std::int64_t>(item.text.substr(0, item.text.size() - (item.text.ends_with('L') ? 1 : 0)));
    if (item.kind != Kind::word || !size || *size < 0) {
      throw Malformed(fmt::format("the shape {} is not a tuple of sizes", sdk::quote(source)));
    }
    shape.push_back(static_cast<std::uint64_t>(*size));
  }
  return shape;
}

}  // namespace tenon::npy
