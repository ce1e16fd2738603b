// A limit on components that call each other through their frameworks.
#pragma once

#include <string>

#include <tenon/base/error.hpp>

namespace tenon::sdk {

/// A framework holds one while it calls a component. It throws where a circle would otherwise overflow the stack.
class TENON_API Nesting {
 public:
  explicit Nesting(const std::string& component);
  Nesting(const Nesting&) = delete;
  Nesting& operator=(const Nesting&) = delete;
  ~Nesting();
};

}  // namespace tenon::sdk
