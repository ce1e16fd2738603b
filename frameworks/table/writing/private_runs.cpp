#include "frameworks/table/spool.hpp"
#include "frameworks/table/writing/runs.hpp"

namespace tenon::table {
namespace {

class PrivateRuns final : public RunStore {
 public:
  PrivateRuns(const Context& context, std::uint64_t row_bytes) : spool_(context), row_bytes_(row_bytes) {}

  Run add(Run run, Purpose purpose, const std::function<void(const Append&)>& write) override {
    const std::uint64_t start = spool_.size();
    write(std::bind_front(&Spool::append, &spool_));
    spool_.flush();
    run.count = (spool_.size() - start) / (sizeof(std::uint64_t) + row_bytes_);
    run.name = spool_.file().name();
    run.open = [file = spool_.file(), start]() -> Run::Read {
      return [=](std::uint64_t offset, std::span<std::byte> into) { file.read(start + offset, into); };
    };
    if (purpose == Purpose::rows) {
      runs_.push_back(run);
    }
    return run;
  }

  [[nodiscard]] std::vector<Run> list() override { return runs_; }
  // They go with the file.
  void remove(const Run& /*run*/) override {}
  void remove_all() override {}

 private:
  Spool spool_;
  std::uint64_t row_bytes_;
  std::vector<Run> runs_;
};

}  // namespace

std::unique_ptr<RunStore> private_runs(const Context& context, std::uint64_t row_bytes) {
  return std::make_unique<PrivateRuns>(context, row_bytes);
}

}  // namespace tenon::table
