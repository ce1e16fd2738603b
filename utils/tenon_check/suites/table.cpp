// The contract of `table` components. Nothing else knows the format, so the sample's rows are compared with themselves.
#include <algorithm>
#include <array>

#include <fmt/core.h>

#include <tenon/io/parts.hpp>
#include <tenon/sdk/shard_info.hpp>
#include <tenon/sdk/text.hpp>
#include <tenon/table/component.hpp>

#include "utils/tenon_check/check.hpp"

namespace tenon::check {
namespace {

constexpr std::uint64_t most_bytes = 16U << 20U;  // Of a batch, and of a sample that is copied.

struct Sample {
  explicit Sample(Run& run)
      : context(run.context()), member(choose_member(context, run.uri)), table(open_either_way(run.uri)) {
    require(table.rows() >= 2 && table.row_bytes() != 0, "the sample should have at least two rows");
    ids = random_ids(run.random, std::clamp<std::uint64_t>(most_bytes / table.row_bytes(), 1, 50), table.rows());
    ids.insert(ids.end(), {static_cast<std::int64_t>(table.rows() - 1), 0, 0, ids.front()});
    rows = rows_of(table, ids);
  }

  [[nodiscard]] Table open(const std::string& uri) const { return Table::open(context, uri, {member, layout}); }

  /// The first that has rows to gather.
  static std::string choose_member(const Context& context, const std::string& uri) try {
    const std::vector<MemberInfo> all = members(context, uri);
    const auto found = std::ranges::find_if(all, [](const MemberInfo& it) {
      return it.problem.empty() && !it.is_ragged && !it.shape.empty() && it.shape.front() >= 2;
    });
    return found == all.end() ? "" : found->name;
  } catch (const Error&) {
    return "";
  }

  /// A component for files with no header gets each byte as a row.
  Table open_either_way(const std::string& uri) try { return open(uri); } catch (const Error&) {
    const std::exception_ptr first = std::current_exception();
    try {
      layout = {.dtype = "uint8"};
      return open(uri);
    } catch (const Error&) {
      std::rethrow_exception(first);
    }
  }

  static std::string rows_of(const Table& table, const Ids& ids, char filling = '?') {
    std::string out(ids.size() * table.row_bytes(), filling);
    table.gather(ids, writable(out));
    return out;
  }

  Context context;
  std::string member;
  std::optional<RawLayout> layout;
  Table table;
  Ids ids;
  std::string rows;
};

void opens_alike_twice(Run& run) {
  const Sample sample(run);
  const std::string formats = Table::open(sample.context, run.uri, {sample.member, sample.layout}).explain();
  const std::string_view line = sdk::split(formats, "\n").at(1);
  require(std::ranges::count(sdk::split(line, " "), run.name) != 0,
          "the sample matches another component's keys, and none of this one's");
  const Table again = sample.open(run.uri);
  require(again.dtype() == sample.table.dtype() && again.shape() == sample.table.shape(), "its type or shape differs");
  require(again.version() == sample.table.version(), "its version differs");
  require_equal(Sample::rows_of(again, sample.ids), sample.rows, "its rows");
}

void gathers_in_any_order(Run& run) {
  const Sample sample(run);
  std::string singly;
  for (const std::int64_t id : sample.ids) {
    singly += Sample::rows_of(sample.table, {id});
  }
  require_equal(sample.rows, singly, "a batch, against its rows one at a time");
}

void fills_exactly(Run& run) {
  const Sample sample(run);
  const std::string margin(4096, '!');
  std::string out = margin + std::string(sample.rows.size(), '!') + margin;
  sample.table.gather(sample.ids, writable(out).subspan(margin.size(), sample.rows.size()));
  require(out.starts_with(margin) && out.ends_with(margin), "it writes outside the rows");
  require_equal(out.substr(margin.size(), sample.rows.size()), sample.rows, "rows over other contents");
}

/// As when the table is one part of a larger one.
void scatters_rows(Run& run) {
  if (run.is_layer) {
    throw Skipped("it is a layer");
  }
  const Sample sample(run);
  table::Location location{.given = run.uri,
                           .uri = storage::Uri::parse(run.uri),
                           .layout = sample.layout ? &*sample.layout : nullptr,
                           .member = sample.member};
  std::optional<storage::Reader> file;
  std::string head;
  if (std::ranges::count(sample.context.keys("table"), "scheme:" + location.uri.scheme) == 0) {
    location.file = &file.emplace(sample.context, run.uri);
    head.resize(std::min<std::uint64_t>(location.file->size(), 4096));
    location.file->read(0, writable(head));
    location.head = head;
  }
  const auto members = sample.context.select_named<table::Component>(run.name).open(location);
  const auto chosen = std::ranges::find(members, sample.member, &table::Member::name);
  const auto source = (chosen == members.end() ? members.at(0) : *chosen).source;
  if (!source) {
    throw Skipped("the framework gathers its stored rows");
  }
  const std::uint64_t count = sample.table.rows();
  const std::size_t bytes = sample.table.row_bytes();
  Ids interleaved;
  std::string expected;
  for (std::size_t i = 0; i < sample.ids.size(); ++i) {
    interleaved.insert(interleaved.end(), {static_cast<std::int64_t>(count), sample.ids[i]});
    expected += std::string(bytes, '?') + sample.rows.substr(i * bytes, bytes);
  }
  std::string out(expected.size(), '?');
  const RowBatch batch("", count + 1, bytes, interleaved, writable(out));
  source->gather(Parts({0, count, count + 1}).split(batch).front().second);
  require_equal(out, expected, "rows with gaps between them");
}

void serves_many_threads(Run& run) {
  const Sample sample(run);
  on_threads(6, [&](Random&) {
    for (int round = 0; round < 5; ++round) {
      require_equal(Sample::rows_of(sample.table, sample.ids), sample.rows, "one thread's rows");
    }
  });
}

void survives_fork(Run& run) {
  const Sample sample(run);
  in_forked_child([&] { require_equal(Sample::rows_of(sample.table, sample.ids), sample.rows, "the child's rows"); });
  require_equal(Sample::rows_of(sample.table, sample.ids), sample.rows, "the parent's rows");
}

void can_be_served(Run& run) {
  if (storage::Uri::parse(run.uri).scheme == table::served_scheme) {
    throw Skipped("the sample is served already");
  }
  const Sample sample(run);
  const Parameters::value_type key{"transport_base_key_file", run.scratch.path("key")};
  transport::Server server(run.context({key}), {.announce = false});
  serve(server, "sample", run.uri, {.layout = sample.layout, .member = sample.member});
  server.start();
  const Table served(run.context({key, {"table", ""}}), fmt::format("tenon://{}/sample", server.address()));
  require_equal(Sample::rows_of(served, sample.ids), sample.rows, "the served rows");
}

/// Calls `body` with the sample's bytes, and the name for a copy of them.
template <void (*body)(Run&, const Sample&, const std::string&, const std::string&)>
void on_a_copy(Run& run) {
  const Sample sample(run);
  const storage::Uri uri = storage::Uri::parse(run.uri);
  if (std::ranges::count(sample.context.keys("table"), "scheme:" + uri.scheme) != 0) {
    throw Skipped("the sample is no file");
  }
  const storage::Reader file(sample.context, run.uri);
  if (file.size() > most_bytes) {
    throw Skipped("the sample is larger than 16 MiB");
  }
  std::string bytes(file.size(), '\0');
  file.read(0, writable(bytes));
  body(run, sample, bytes, std::filesystem::path(uri.path.substr(0, uri.path.find('?'))).filename());
}

void refuses_truncation(Run& run, const Sample& sample, const std::string& bytes, const std::string& name) {
  for (const std::size_t size : {1UL, 3UL, 7UL, 9UL, 17UL, 65UL, bytes.size() / 2, bytes.size() - 1}) {
    try {
      const Table cut = sample.open(run.scratch.write(name, bytes.substr(0, size)));
      const auto last = static_cast<std::int64_t>(std::min(cut.rows(), sample.table.rows())) - 1;
      const Ids ids = last < 0 ? Ids() : Ids{0, last};
      require_equal(Sample::rows_of(cut, ids), Sample::rows_of(sample.table, ids),
                    fmt::format("rows of its first {} bytes", size));
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): that is a refusal.
    }
  }
}

void survives_damage(Run& run, const Sample& sample, const std::string& bytes, const std::string& name) {
  for (std::size_t round = 0; round < 200; ++round) {
    std::string damaged = bytes;
    const std::size_t at = run.random() % std::min(bytes.size(), std::size_t{16} << round % 7);
    damaged[round % 5 == 0 ? bytes.size() - 1 - at : at] = static_cast<char>(round % 2 == 0 ? run.random() : 0xff);
    if (const std::size_t word = round / 2 * 4; round < 32 && word + 4 <= bytes.size()) {
      damaged = std::string(bytes).replace(word, 4, 4, round % 2 == 0 ? '\xff' : '\0');
    }
    try {
      if (const Table table = sample.open(run.scratch.write(name, damaged));
          table.rows() != 0 && table.row_bytes() <= most_bytes) {
        Sample::rows_of(table, {0, static_cast<std::int64_t>(table.rows() - 1)});
      }
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): that is a refusal. Any other exception is a fault.
    }
  }
}

constexpr std::array checks{Check{"opens the sample, alike each time", opens_alike_twice, true},
                            Check{"gathers rows in any order", gathers_in_any_order},
                            Check{"writes every byte of the rows, and no other", fills_exactly},
                            Check{"puts rows where the batch wants them", scatters_rows},
                            Check{"serves many threads", serves_many_threads},
                            Check{"works in a forked child and its parent", survives_fork},
                            Check{"can be served", can_be_served},
                            Check{"gives no wrong rows from a truncated file", on_a_copy<refuses_truncation>},
                            Check{"survives a damaged header", on_a_copy<survives_damage>}};

}  // namespace

Suite table_suite() { return checks; }

}  // namespace tenon::check
