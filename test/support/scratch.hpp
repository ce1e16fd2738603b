// Files, random rows and variables that last for one test.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <optional>
#include <string>

#include <tenon/sdk/descriptor.hpp>
#include <tenon/sdk/mapping.hpp>

#include "utils/tenon_check/sample_rows.hpp"
#include "utils/tenon_check/scratch.hpp"

namespace tenon::test {

using namespace check;

/// Whether that byte of the file is in the page cache.
inline bool is_resident(const std::string& path, std::size_t offset) {
  const auto page = static_cast<std::size_t>(getpagesize());
  const sdk::Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  unsigned char state = 0;
  mincore(sdk::Mapping::of_file(file.get(), offset / page * page, page).bytes().data(), page, &state);
  return (state & 1U) != 0;
}

class Variable {
 public:
  Variable(std::string name, const std::string& value) : name_(std::move(name)) {
    if (const char* before = std::getenv(name_.c_str())) {
      before_ = before;
    }
    setenv(name_.c_str(), value.c_str(), 1);
  }
  Variable(const Variable&) = delete;
  Variable& operator=(const Variable&) = delete;
  ~Variable() { before_ ? setenv(name_.c_str(), before_->c_str(), 1) : unsetenv(name_.c_str()); }

 private:
  std::string name_;
  std::optional<std::string> before_;
};

}  // namespace tenon::test
