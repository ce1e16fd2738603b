#include "base/info/survey.hpp"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include <tenon/sdk/wait.hpp>

#include "base/base_params.hpp"
#include "base/info/child_jobs.hpp"

namespace tenon::detail {
namespace {

// A child sends the name of each step as it enters it, then this, the verdict's five fields, and three a library.
// Then it sends `next_follows`, and goes on with its next component.
constexpr std::string_view verdict_follows = "=";
constexpr std::string_view next_follows = "\x1e";
constexpr std::size_t verdict_fields = 5;

using Batch = std::vector<Contender*>;

void probe(Core& core, const Contender& contender, const Send& send) {
  Trial trial = try_component(core, core.add_instance({&contender}), send);
  const Verdict& verdict = trial.verdict;
  const auto libraries =
      contender.entry->path.empty() ? std::vector<Library>() : libraries_under(contender.entry->path);
  send(verdict_follows);
  send(std::to_string(static_cast<int>(verdict.state)));
  send(verdict.fault ? "fault" : "");
  send(verdict.priority ? std::to_string(*verdict.priority) : "");
  send(verdict.reason);
  send(verdict.remedy);
  for (const Library& library : libraries) {
    send(library.name);
    send(library.path);
    send(library.fingerprint);
  }
  [[maybe_unused]] const Component* const left_to_the_exit = trial.component.release();
}

SurveyedComponent receive(Contender& contender, const JobResult& result) {
  const auto mark = std::ranges::find(result.sent, verdict_follows);
  if (!result.failure.empty()) {
    contender.verdict = {
        .state = State::failed,
        .reason = fmt::format("it {} {}", result.failure, mark == result.sent.begin() ? "at once" : *std::prev(mark)),
        .remedy = fmt::format("It would do the same to an application. Repair or remove it, or set {} = ^{}.",
                              contender.entry->framework->name, contender.entry->name)};
    contender.announced = true;  // A program would not live to give the usual warning.
    return {.probe_died = true};
  }
  const std::vector<std::string> fields(std::next(mark), result.sent.end());
  contender.verdict = {.state = static_cast<State>(std::stoi(fields[0])),
                       .fault = !fields[1].empty(),
                       .priority = to_number<int>(fields[2]),
                       .reason = fields[3],
                       .remedy = fields[4]};
  SurveyedComponent surveyed;
  for (std::size_t i = verdict_fields; i + 2 < fields.size(); i += 3) {
    surveyed.libraries.push_back({fields[i], fields[i + 1], fields[i + 2]});
  }
  return surveyed;
}

/// Starting a process and loading the libraries that components share takes most of the time. So the components of one
/// framework and directory are probed in one child, as a program would load them. Those for hardware may be slow, or
/// change the process, and get their own.
std::vector<Batch> batches_of(Core& core, const Survey& survey) {
  std::vector<Batch> batches;
  for (const SurveyedFramework& framework : survey) {
    std::map<std::string, Batch> by_directory;
    for (Contender& it : framework.selector->contenders()) {
      if (it.excluded || it.verdict || (it.verdict = core.refusal(it))) {
        continue;
      }
      if (it.about().intrusive || !it.about().hardware.name.empty()) {
        batches.push_back({&it});
      } else {
        by_directory[it.entry->path.substr(0, it.entry->path.rfind('/'))].push_back(&it);
      }
    }
    std::ranges::transform(by_directory, std::back_inserter(batches), [](const auto& it) { return it.second; });
  }
  return batches;
}

/// Returns those that it has no verdict on. Only a component that fails in a child of its own is blamed for it.
std::vector<Batch> probe_batches(Core& core, const std::vector<Batch>& batches,
                                 std::map<const Contender*, SurveyedComponent>& probed) {
  const Seconds limit(core.context().get("mca", params::probe_timeout));
  std::vector<ChildJob> jobs;
  std::vector<Seconds> limits;
  for (const Batch& batch : batches) {
    limits.push_back(batch.size() == 1 ? limit : std::min(limit, Seconds(1)));
    jobs.emplace_back([&core, &batch](const Send& send) {
      for (const Contender* it : batch) {
        probe(core, *it, send);
        send(next_follows);
      }
    });
  }
  const std::vector<JobResult> results = run_in_children(jobs, limits);
  std::vector<Batch> left;
  for (std::size_t i = 0; i < results.size(); ++i) {
    auto first = results[i].sent.begin();
    for (Contender* const it : batches[i]) {
      if (const auto last = std::find(first, results[i].sent.end(), next_follows); last != results[i].sent.end()) {
        probed[it] = receive(*it, {{std::exchange(first, std::next(last)), last}, ""});
      } else if (batches[i].size() == 1) {
        probed[it] = receive(*it, results[i]);
      } else {
        left.push_back({it});
      }
    }
  }
  return left;
}

std::map<const Contender*, SurveyedComponent> probe_all(Core& core, const Survey& survey) {
  std::map<const Contender*, SurveyedComponent> probed;
  probe_batches(core, probe_batches(core, batches_of(core, survey), probed), probed);
  return probed;
}

}  // namespace

Survey take_survey(Core& core, std::string_view only) {
  Survey survey;
  for (Selector& selector : core.configuration().selectors) {
    if (only.empty() || selector.framework().name == only) {
      survey.push_back({.selector = &selector});
    }
  }
  auto probed = probe_all(core, survey);
  for (SurveyedFramework& framework : survey) {
    Selector& selector = *framework.selector;
    framework.winner = selector.framework().per_use ? nullptr : core.choose(selector, {});
    Selection selection = selector.record(framework.winner);
    framework.layers = selection.layers;
    for (std::size_t i = 0; i < selection.candidates.size(); ++i) {
      const Contender* const contender = &selector.contenders()[i];
      SurveyedComponent& component = framework.components.emplace_back(std::move(probed[contender]));
      component.contender = contender;
      component.candidate = std::move(selection.candidates[i]);
    }
  }
  return survey;
}

}  // namespace tenon::detail
