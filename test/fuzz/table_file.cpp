#include "test/fuzz/table_file.hpp"

#include <tenon/op/component.hpp>
#include <tenon/sdk/bytes.hpp>
#include <tenon/storage/component.hpp>
#include <tenon/tenon.hpp>

#include "test/fuzz/target.hpp"
#include "test/support/scratch.hpp"

namespace tenon::fuzz {
namespace {

constexpr std::string_view source = "input:///file";
constexpr std::uint64_t most_bytes = 1U << 20U;

std::string_view contents;
Parse parser = nullptr;

class Memory final : public storage::Component {
  struct Bytes final : storage::Input {
    [[nodiscard]] std::uint64_t size() const override { return contents.size(); }
    void read(std::uint64_t offset, std::span<std::byte> into) const override {
      require(sdk::lies_within(size(), offset, into.size()), "a read passes the end");
      sdk::copy_bytes(std::as_bytes(std::span(contents)).subspan(offset, into.size()), into);
    }
  };

 public:
  using Component::Component;
  std::unique_ptr<storage::Input> open(const storage::Uri& /*uri*/) override { return std::make_unique<Bytes>(); }
};

class Format final : public table::Component {
 public:
  using Component::Component;
  std::vector<table::Member> open(const table::Location& location) override { return parser(location); }
};

/// No target looks at the numbers.
class Zeros final : public op::Component {
 public:
  using Component::Component;
  bool convert(op::Number /*from*/, const std::byte* /*numbers*/, op::Number to, std::byte* into,
               std::size_t count) const override {
    std::fill_n(into, count * op::size_of(to), std::byte{});
    return true;
  }
  void scale(std::byte*, std::size_t, const float*, std::size_t) const override {}
  void add(const op::Bag& /*bag*/, std::byte* /*sums*/) const override {}
  void keep_larger(const op::Bag& /*bag*/, std::byte* /*maxima*/) const override {}
};

TENON_LINKED_COMPONENT(zeros_component, Zeros, {.name = "zeros"});
TENON_LINKED_COMPONENT(memory_component, Memory, {.name = "memory", .keys = "input"});
TENON_LINKED_COMPONENT(format_component, Format, {.name = "format", .keys = "suffix:file"});

std::vector<std::int64_t> ends_of(std::uint64_t rows) {
  return rows == 0 ? std::vector<std::int64_t>() : std::vector<std::int64_t>{0, static_cast<std::int64_t>(rows - 1)};
}

void gather_plain(const std::string& member) {
  const Table table = Table::open(table_context(), source, {member});
  const std::vector<std::int64_t> ids = ends_of(table.row_bytes() > most_bytes ? 0 : table.rows());
  std::vector<std::byte> out(ids.size() * table.row_bytes());
  table.gather(ids, out);
}

/// Dictionaries and runs can make a row of any length.
bool gather_dataset() try {
  const Dataset dataset(table_context(), source);
  ArrowSchema schema{};
  ArrowArray array{};
  dataset.gather(ends_of(dataset.rows())).export_to(schema, array);
  require(array.length == std::ssize(ends_of(dataset.rows())), "a batch has other rows than were asked for");
  schema.release(&schema);
  array.release(&array);
  return true;
} catch (const Error& error) {
  require(error.code() == Code::bad_format || error.code() == Code::out_of_memory, error.what());
  return false;
}

void gather_ragged(const std::string& member, bool is_verbatim) {
  const RaggedTable table(table_context(), source, {member});
  const RaggedRows rows = table.gather(ends_of(table.rows()));
  require(!is_verbatim || rows.values.size() <= 2 * 8 * contents.size(),
          "two rows hold more than twice the file's bits");
}

}  // namespace

const Context& table_context() {
  static const Context made = [] {
    const test::Scratch scratch;
    const Application application{
        .installation = {.name = "fuzz"},
        .frameworks = {&codec::framework(), &op::framework(), &storage::framework(), &table::framework()},
        .components = {memory_component, format_component, zeros_component}};
    return Context(application, {{"mca_base_component_path", scratch.path()},
                                 {"storage_base_decoded_memory", "1m"},
                                 {"storage_base_parallel", "1"}});
  }();
  return made;
}

bool gathers_from(std::string_view file, Parse parse, bool is_verbatim) {
  contents = file;
  parser = parse;
  std::vector<MemberInfo> listed;
  accepts(Code::bad_format, [&] { listed = members(table_context(), source); });
  bool gave_rows = false;
  for (const MemberInfo& it : listed) {
    if (it.name.find('*') == std::string::npos) {
      gave_rows |= accepts(Code::bad_format,
                           [&] { it.is_ragged ? gather_ragged(it.name, is_verbatim) : gather_plain(it.name); });
    }
  }
  return gather_dataset() || gave_rows;
}

}  // namespace tenon::fuzz
