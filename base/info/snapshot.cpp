#include "base/info/snapshot.hpp"

#include <nlohmann/json.hpp>

#include "base/info/facts.hpp"
#include "base/info/node.hpp"
#include "base/params/value.hpp"

namespace tenon::detail {
namespace {

using Json = nlohmann::ordered_json;

template <class Range, class Convert>
Json array_of(const Range& items, Convert convert) {
  Json array = Json::array();
  for (const auto& item : items) {
    array.push_back(convert(item));
  }
  return array;
}

Json node_json(const Node& node) {
  const auto device = [](const NodeDevice& it) -> Json {
    return {{"address", it.address}, {"id", it.id}, {"kind", it.kind}, {"numa_node", it.numa_node}};
  };
  const auto address = [](const NodeAddress& it) -> Json {
    return {{"interface", it.interface}, {"address", it.address}};
  };
  return {{"hostname", node.hostname},
          {"kernel", node.kernel},
          {"architecture", node.architecture},
          {"cpus", node.cpus},
          {"numa_nodes", node.numa_nodes},
          {"memory_gib", node.memory_gib},
          {"devices", array_of(node.devices, device)},
          {"addresses", array_of(node.addresses, address)}};
}

Json component_json(const SurveyedComponent& component) {
  const auto library = [](const Library& it) -> Json {
    return {{"name", it.name}, {"path", it.path}, {"fingerprint", it.fingerprint}};
  };
  const Candidate& candidate = component.candidate;
  const About& about = component.contender->about();
  return {{"name", candidate.name},
          {"state", to_string(candidate.state)},
          {"priority", candidate.priority},
          {"reason", candidate.reason},
          {"remedy", candidate.remedy},
          {"path", candidate.path},
          {"shadowed", candidate.shadowed},
          {"summary", about.summary},
          {"version", about.version},
          {"keys", split(about.keys)},
          {"fingerprint", content_fingerprint(candidate.path)},
          {"libraries", array_of(component.libraries, library)}};
}

Json framework_json(const SurveyedFramework& framework) {
  const Framework& declared = framework.selector->framework();
  return {{"name", declared.name},
          {"summary", declared.summary},
          {"per_use", declared.per_use},
          {"selected", framework.winner == nullptr ? Json() : Json(framework.winner->entry->name)},
          {"layers", framework.layers},
          {"components", array_of(framework.components, component_json)}};
}

Json parameter_json(const std::pair<const std::string, Parameter>& entry) {
  const Parameter& parameter = entry.second;
  const auto value = [&](const ParamValue& it) {
    return parameter.is_secret(it) ? Json(parameter.show(it))
                                   : std::visit([](const auto& held) { return Json(held); }, it);
  };
  const auto overruled = [&](const Setting& it) -> Json {
    return {{"value", value(it.value)}, {"source", to_string(it.source)}, {"origin", it.origin}};
  };
  return {{"name", parameter.name},
          {"type", type_name(parameter.info.type)},
          {"value", value(parameter.setting.value)},
          {"default", value(default_value(parameter.info))},
          {"source", to_string(parameter.setting.source)},
          {"origin", parameter.setting.origin},
          {"overruled", array_of(parameter.overruled, overruled)},
          {"framework", parameter.framework},
          {"component", parameter.component},
          {"level", parameter.info.level},
          {"allowed", parameter.allowed()},
          {"synonyms", split(parameter.info.synonyms)},
          {"help", parameter.info.help}};
}

Json fact_json(const Fact& fact) { return {{"name", fact.key}, {"value", fact.value}, {"note", fact.note}}; }

}  // namespace

std::string snapshot_json(Core& core, const Survey& survey, const std::vector<Finding>& findings) {
  const Configuration& configuration = core.configuration();
  const Json snapshot{{"schema", snapshot_schema},
                      {"version", configuration.application.installation.version},
                      {"node", node_json(Node::describe(core.topology()))},
                      {"frameworks", array_of(survey, framework_json)},
                      {"parameters", array_of(configuration.registry.all(), parameter_json)},
                      {"paths", array_of(path_facts(configuration), fact_json)},
                      {"config", array_of(build_facts(), fact_json)},
                      {"problems", array_of(findings, std::mem_fn(&Finding::text))}};
  return snapshot.dump(2, ' ', true, Json::error_handler_t::replace) + '\n';
}

}  // namespace tenon::detail
