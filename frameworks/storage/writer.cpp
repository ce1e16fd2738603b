#include <mutex>
#include <optional>

#include <fmt/core.h>

#include <tenon/base/context.hpp>
#include <tenon/sdk/fork.hpp>
#include <tenon/sdk/nesting.hpp>
#include <tenon/sdk/scope_exit.hpp>
#include <tenon/sdk/storage.hpp>
#include <tenon/sdk/text.hpp>
#include <tenon/sdk/wait.hpp>
#include <tenon/storage/component.hpp>

#include "frameworks/storage/local_mode.hpp"

namespace tenon::storage {
namespace {

std::unique_ptr<Output> create(Component& component, const Uri& uri, const WriteOptions& options) {
  const sdk::Nesting nesting(component.name());
  return component.create(uri, options);
}

}  // namespace

class Writer::Session {
 public:
  Session(Context context, const Uri& uri, const WriteOptions& options)
      : context_(std::move(context)),
        name_("the writer of " + sdk::printable(uri.text)),
        output_(create(context_.select<Component>(uri.scheme), uri, options)) {}
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  ~Session() {
    if (!fork_guard_.is_here()) {
      // Destroying it would discard what the parent is still writing.
      [[maybe_unused]] const Output* const abandoned = output_.release();
    }
  }

  void start_spooling() { spool_ = sdk::make_spool(context_); }

  /// At the end, unless it spools and an offset is given.
  void write(std::optional<std::uint64_t> offset, std::span<const std::byte> bytes) {
    use([&](Output& output) {
      const std::uint64_t start = offset.value_or(size_);
      spool_ ? spool_->write(start, bytes) : output.write(bytes);
      size_ = bytes.empty() ? size_.load() : std::max(size_.load(), start + bytes.size());
    });
    ++writes_;
    bytes_written_ += bytes.size();
  }

  void commit() {
    use([&](Output& output) {
      std::vector<std::byte> piece;
      for (std::uint64_t at = 0; spool_ && at < size_; at += piece.size()) {
        sdk::interruption_point();
        piece.resize(std::min<std::uint64_t>(1U << 20U, size_ - at));
        spool_->read(at, piece);
        output.write(piece);
      }
      output.commit();
      end("committed");
    });
    ++commits_;
  }

  [[nodiscard]] std::uint64_t size() const { return size_; }

 private:
  /// If the call throws, the output is discarded, so that an object with a hole can never be committed.
  template <class Call>
  void use(Call call) {
    fork_guard_.require_here(name_);
    if (is_busy_) {
      sdk::require_outside_interrupt_check();
    }
    const std::scoped_lock lock(mutex_);
    is_busy_ = true;
    const sdk::ScopeExit done([this] { is_busy_ = false; });
    if (!output_) {
      throw Error(Code::invalid_argument, fmt::format("{} has already {}", name_, ending_));
    }
    try {
      call(*output_);
    } catch (...) {
      end("failed");
      throw;
    }
  }

  void end(std::string_view how) {
    ending_ = how;
    output_.reset();
    spool_.reset();
  }

  Context context_;
  std::string name_;
  sdk::ForkGuard fork_guard_;
  std::mutex mutex_;
  std::atomic<bool> is_busy_ = false;
  std::unique_ptr<Output> output_;
  std::optional<io::File> spool_;
  std::atomic<std::uint64_t> size_ = 0;
  std::string_view ending_;
  Counter& writes_ = context_.counter("storage.writes");
  Counter& bytes_written_ = context_.counter("storage.bytes_written");
  Counter& commits_ = context_.counter("storage.commits");
};

Writer::Writer(const Context& context, std::string_view uri, const WriteOptions& options)
    : session_(std::make_unique<Session>(context, Uri::parse(uri), options)) {}
Writer::Writer(Writer&& other) noexcept = default;
Writer& Writer::operator=(Writer&& other) noexcept = default;
Writer::~Writer() = default;

void Writer::write(std::span<const std::byte> bytes) { session().write(std::nullopt, bytes); }

void Writer::commit() { session().commit(); }

Writer::Session& Writer::session() {
  if (!session_) {
    throw Error(Code::invalid_argument, "this writer has been moved from");
  }
  return *session_;
}

SpoolingWriter::SpoolingWriter(const Context& context, std::string_view uri, const WriteOptions& options)
    : writer_(context, uri, options) {
  writer_.session().start_spooling();
}

void SpoolingWriter::write(std::uint64_t offset, std::span<const std::byte> bytes) {
  writer_.session().write(offset, bytes);
}

std::uint64_t SpoolingWriter::size() { return writer_.session().size(); }

void copy(const Context& context, std::string_view from, std::string_view to, WriteOptions options) {
  const Reader reader(context, from);
  options.expected_size = reader.size();
  if (!options.creation_mode) {
    options.creation_mode = local_mode(from);
  }
  Writer writer(context, to, options);
  reader.scan([&](std::span<const std::byte> piece) {
    sdk::interruption_point();
    writer.write(piece);
  });
  writer.commit();
}

}  // namespace tenon::storage
