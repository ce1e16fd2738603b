// Prometheus's text format.
#pragma once

#include <map>
#include <string>

#include <fmt/format.h>

#include <tenon/sdk/text.hpp>

namespace tenon::cli {

/// It keeps the samples of each metric together, as the format demands.
class Metrics {
 public:
  static std::string label(std::string_view name, std::string_view value) {
    std::string escaped;
    for (const char c : sdk::printable(value)) {
      escaped += c == '"' || c == '\\' ? std::string{'\\', c} : std::string{c};
    }
    return fmt::format(R"({}="{}")", name, escaped);
  }

  template <class Number>
  void add(const std::string& name, const char* type, const char* help, const std::string& labels, Number value,
           const char* suffix = "") {
    families_.try_emplace(name, fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help, type)).first->second +=
        fmt::format("{}{}{{{}}} {}\n", name, suffix, labels, value);
  }

  [[nodiscard]] std::string text() const {
    std::string all;
    for (const auto& family : families_) {
      all += family.second;
    }
    return all;
  }

 private:
  std::map<std::string, std::string> families_;
};

}  // namespace tenon::cli
