#include "utils/tenon/progress.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <string>

#include <fmt/core.h>

#include <tenon/sdk/descriptor.hpp>
#include <tenon/sdk/text.hpp>

namespace tenon::cli {
namespace {

constexpr std::chrono::milliseconds interval(100);

std::string amount(double bytes) { return sdk::size_text(static_cast<std::uint64_t>(std::min(bytes, 1e18))); }

std::string span_of_time(double seconds) {
  const auto whole = static_cast<std::uint64_t>(std::min(seconds + 0.5, 1e9));
  return whole < 3600 ? fmt::format("{}:{:02}", whole / 60, whole % 60)
                      : fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

std::size_t terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

Progress::Progress(bool wanted, std::optional<std::uint64_t> total)
    : shown_(wanted && isatty(STDERR_FILENO) == 1), total_(total) {}

Progress::~Progress() {
  if (shown_ && done_ > 0) {
    draw();
    sdk::write_all(STDERR_FILENO, "\n");
  }
}

void Progress::advance(std::uint64_t bytes) {
  const std::scoped_lock lock(mutex_);
  done_ += bytes;
  if (shown_ && done_ > 0 && Clock::now() - drawn_ >= interval) {
    draw();
  }
}

void Progress::draw() {
  drawn_ = Clock::now();
  const auto done = static_cast<double>(done_);
  const double rate = done / std::max(std::chrono::duration<double>(drawn_ - start_).count(), 1e-6);
  const std::size_t width = terminal_width() - 1;
  std::string line = fmt::format("{}  {}/s", amount(done), amount(rate));
  if (total_) {
    constexpr std::size_t words = 58;
    const double total = std::max(static_cast<double>(*total_), done);
    const std::size_t cells = std::clamp<std::size_t>(width, words, words + 40) - words;
    const std::string filled(static_cast<std::size_t>(done / total * static_cast<double>(cells)), '#');
    line = fmt::format("[{:-<{}}] {:3}%  {} of {}  {}/s  {} left", filled, cells, static_cast<int>(done / total * 100),
                       amount(done), amount(total), amount(rate), span_of_time((total - done) / rate));
  }
  sdk::write_all(STDERR_FILENO, fmt::format("\r{:{}.{}}", line, width, width));
}

}  // namespace tenon::cli
