// A timeline in Chrome's JSON format, which Perfetto opens.
#include <fcntl.h>
#include <sys/syscall.h>

#include <filesystem>

#include <fmt/core.h>

#include <tenon/sdk/descriptor.hpp>
#include <tenon/sdk/fork.hpp>
#include <tenon/sdk/scope_exit.hpp>
#include <tenon/sdk/text.hpp>
#include <tenon/trace/component.hpp>

namespace {

using namespace tenon;

constexpr Param<Path> file{.name = "file",
                           .level = 2,
                           .help = "The file that all processes add their timelines to. Setting it turns tracing on."};
constexpr Param<Size> max_size{
    .name = "max_size", .fallback = 1U << 30U, .level = 4, .help = "The trace ends once its file has this size."};

constexpr std::string_view head = "{\"traceEvents\":[\n";
constexpr std::string_view tail = "\n]}\n";

// A record lock belongs to the process, so its threads and contexts must take turns by other means.
sdk::ForkSafeMutex& mutex = *new sdk::ForkSafeMutex;

std::string json_text(std::string_view text) {
  std::string escaped;
  for (const char c : sdk::printable(text)) {
    escaped += c == '"' || c == '\\' ? std::string{'\\', c} : std::string{c};
  }
  return escaped;
}

bool holds(int fd, off_t offset, std::string_view expected) {
  std::string found(expected.size(), '\0');
  return pread(fd, found.data(), found.size(), offset) == std::ssize(found) && found == expected;
}

/// Each event is written at once, over the end of the list. So the file is always whole, though workers are killed.
class Chrome final : public trace::Component {
 public:
  using Component::Component;

  Rank query() override {
    if (get(file).empty() && !is_requested()) {
      return disqualified("trace_chrome_file is not set", "Set it, or use: tenon profile --trace FILE -- COMMAND");
    }
    path_ = std::filesystem::absolute(get(file).empty() ? "tenon-trace.json" : get(file));
    return qualified();
  }

  void end(const trace::Span& span) noexcept override try {
    using Microseconds = std::chrono::duration<double, std::micro>;
    if (!has_ended_) {
      append(fmt::format(R"({{"name":"{}","cat":"tenon","ph":"X","ts":{:.3f},"dur":{:.3f},"pid":{},"tid":{},)"
                         R"("args":{{"of":"{}","rows":{},"bytes":{}}}}})",
                         span.name, Microseconds(span.start.time_since_epoch()).count(),
                         Microseconds(std::chrono::steady_clock::now() - span.start).count(), getpid(),
                         syscall(SYS_gettid), json_text(span.subject), span.rows, span.bytes));
    }
  } catch (const std::exception& error) {
    if (!has_ended_.exchange(true)) {
      log().warn(fmt::format("the trace in {} ends here: {}", sdk::printable(path_), error.what()));
    }
  }

 private:
  void set_lock(short type) const {
    struct flock whole{};
    whole.l_type = type;
    TEMP_FAILURE_RETRY(fcntl(file_.get(), F_SETLKW, &whole));
  }

  void append(const std::string& event) {
    const std::scoped_lock lock(mutex);
    const bool is_first = !file_;
    if (is_first && !(file_ = sdk::Descriptor(open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666)))) {
      throw Error::from_errno(errno, "cannot open it");
    }
    set_lock(F_WRLCK);
    const sdk::ScopeExit unlock([this] { set_lock(F_UNLCK); });
    const off_t size = lseek(file_.get(), 0, SEEK_END);
    const off_t end = size == 0 ? 0 : size - std::ssize(tail);
    if (is_first && size != 0 && !(holds(file_.get(), 0, head) && holds(file_.get(), end, tail))) {
      file_ = {};
      throw Error(Code::bad_format, "the file holds something else; remove it, or name another");
    }
    if (static_cast<std::uint64_t>(size) >= max_size_) {
      throw Error(Code::no_space, "it has reached trace_chrome_max_size");
    }
    const std::string text = fmt::format("{}{}{}", size == 0 ? head : ",\n", event, tail);
    if (pwrite(file_.get(), text.data(), text.size(), end) != std::ssize(text)) {
      const bool is_mended = ftruncate(file_.get(), size) == 0 &&
                             (size == 0 || pwrite(file_.get(), tail.data(), tail.size(), end) == std::ssize(tail));
      throw Error(Code::no_space, is_mended ? "there is no room for more" : "it cannot be written, and is damaged");
    }
  }

  std::string path_;
  std::uint64_t max_size_ = get(max_size);
  sdk::Descriptor file_;
  std::atomic<bool> has_ended_ = false;
};

}  // namespace

TENON_COMPONENT(Chrome,
                {.name = "chrome", .priority = 50, .summary = "a file that Perfetto opens", .version = TENON_VERSION},
                file, max_size);
