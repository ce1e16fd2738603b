// The contract of `trace` components. Nothing else knows where they put a trace, so only their manners are checked.
#include <tenon/trace/component.hpp>

#include "utils/tenon_check/check.hpp"

namespace tenon::check {
namespace {

/// A component that writes a file by default puts it among the scratch files.
Context tracing(const Run& run) {
  std::filesystem::current_path(run.scratch.path());
  return run.context(run.is_layer ? Parameters() : Parameters{{"trace", run.name}});
}

void nest_spans(const Context& context, std::string_view subject) {
  auto& tracer = context.select<trace::Component>();
  const trace::Span outer{"gather", subject, std::chrono::steady_clock::now(), 2, 800};
  const trace::Span inner{"disk", subject, outer.start};
  tracer.begin(outer);
  tracer.begin(inner);
  tracer.end(inner);
  tracer.end(outer);
}

void takes_any_text(Run& run) {
  const Context context = tracing(run);
  for (const std::string& subject : {std::string(), std::string("a\"b\\\n\xff\0c", 8), std::string(100'000, 'x')}) {
    nest_spans(context, subject);
  }
}

void leaves_rows_alone(Run& run) {
  const Table table(tracing(run), run.scratch.write("t", "abcdef"), {.dtype = "S2"});
  std::string out = "????";
  table.gather(Ids{2, 0}, writable(out));
  require_equal(out, "efab", "a traced gather");
}

void serves_many_threads(Run& run) {
  const Context context = tracing(run);
  on_threads(6, [&](Random&) {
    for (int round = 0; round < 100; ++round) {
      nest_spans(context, "t.npy");
    }
  });
}

void survives_fork(Run& run) {
  const Context context = tracing(run);
  nest_spans(context, "before");
  in_forked_child([&] { nest_spans(context, "child"); });
  nest_spans(context, "after");
}

constexpr std::array checks{
    Check{"takes nested spans with any text", takes_any_text}, Check{"leaves a gather's rows alone", leaves_rows_alone},
    Check{"serves many threads", serves_many_threads}, Check{"works in a forked child and its parent", survives_fork}};

}  // namespace

Suite trace_suite() { return checks; }

}  // namespace tenon::check
