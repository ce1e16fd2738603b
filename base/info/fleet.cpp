#include "base/info/fleet.hpp"

#include <algorithm>
#include <cctype>
#include <mutex>
#include <set>

#include <fmt/core.h>

#include <tenon/sdk/system.hpp>
#include <tenon/sdk/text.hpp>

#include "base/info/diff.hpp"
#include "base/info/host_list.hpp"

namespace tenon::detail {
namespace {

constexpr auto npos = std::string_view::npos;

/// Puts HOST in place of the node's name, where that is a word of its own.
std::string without_host(std::string_view text, std::string_view host) {
  const auto is_in_word = [&](std::size_t at) {
    return at < text.size() && std::isalnum(static_cast<unsigned char>(text[at])) != 0;
  };
  const std::string_view name = host.substr(0, host.find('.'));
  std::string result;
  std::size_t done = 0;
  for (std::size_t at = 0; !name.empty() && (at = text.find(name, at)) != npos; ++at) {
    const std::size_t end = at + (text.substr(at).starts_with(host) ? host : name).size();
    if (at >= done && !is_in_word(at - 1) && !is_in_word(end)) {
      result.append(text.substr(done, at - done)).append("HOST");
      done = end;
    }
  }
  return result.append(text.substr(done));
}

/// The value of "node", if it stands before all other objects, as `--json` has it. It is found without parsing.
std::string_view node_object(std::string_view json) {
  const std::size_t start = json.find('{', json.find('{') + 1);
  if (start == npos || !trim(json.substr(0, start)).ends_with("\"node\":")) {
    return {};
  }
  bool is_in_string = false;
  for (std::size_t at = start, depth = 0; at < json.size(); at += json[at] == '\\' ? 2U : 1U) {
    is_in_string ^= json[at] == '"';
    depth += !is_in_string && json[at] == '{' ? 1U : 0U;
    if (!is_in_string && json[at] == '}' && --depth == 0) {
      return json.substr(start, at + 1 - start);
    }
  }
  return {};
}

/// Parsing takes most of the time, so what follows "node" is parsed once for all the nodes that have the same text.
class Reader {
 public:
  Snapshot read(const std::string& path) {
    const std::string json = load_snapshot(path);
    const std::string_view node = node_object(json);
    if (node.empty()) {
      return anonymous(read_snapshot(path, json));
    }
    Snapshot snapshot{read_node_facts(path, node), nullptr};
    const auto start = static_cast<std::size_t>(node.data() - json.data());
    const std::string rest = without_host(std::string_view(json).substr(start + node.size()), snapshot.node.host);
    const std::pair key(json.substr(0, start), std::hash<std::string>()(rest));
    std::unique_lock lock(mutex_);
    if (const auto found = known_.find(key); found != known_.end()) {
      return {std::move(snapshot.node), found->second};
    }
    lock.unlock();
    snapshot = anonymous(read_snapshot(path, json));
    lock.lock();
    snapshot.software = known_.try_emplace(key, snapshot.software).first->second;
    return snapshot;
  }

  void forget() { known_.clear(); }

 private:
  static Snapshot anonymous(Snapshot snapshot) {
    const auto software = std::make_shared<SoftwareFacts>(*snapshot.software);
    for (auto& [name, it] : software->parameters) {
      it.value = it.is_default && it.value.find('/') == npos ? it.value : without_host(it.value, snapshot.node.host);
    }
    for (auto& [name, it] : software->components) {
      it.reason = without_host(it.reason, snapshot.node.host);
    }
    snapshot.software = software;
    return snapshot;
  }

  std::mutex mutex_;
  std::map<std::pair<std::string, std::size_t>, std::shared_ptr<const SoftwareFacts>> known_;
};

/// Containers' interfaces, and those that are named for their hardware address.
void drop_unique_interfaces(NodeFacts& node) {
  std::erase_if(node.addresses, [](const auto& it) {
    return std::ranges::any_of(split("veth,cali,br-,lxc,enx"), [&](auto start) { return it.first.starts_with(start); });
  });
}

/// Firmware keeps a little more or less memory on nodes that were built alike.
void even_out_memory(std::vector<Snapshot>& nodes) {
  const auto memory_of = [](Snapshot& it) { return to_number<std::uint64_t>(it.node.facts["memory_gib"]).value_or(0); };
  std::map<std::uint64_t, std::uint64_t> rounded;
  for (Snapshot& it : nodes) {
    rounded[memory_of(it)];
  }
  for (std::uint64_t least = 0; auto& [size, to] : rounded) {
    const std::uint64_t tolerance = (least + 92) / 100;  // About 1%, and from 8 GiB at least 1 GiB.
    if (size > least + tolerance) {
      least = size;
    }
    to = least;
  }
  for (Snapshot& it : nodes) {
    it.node.facts["memory_gib"] = std::to_string(rounded[memory_of(it)]);
  }
}

/// Text parameters, such as a job's name or an address, that no two nodes agree on.
std::vector<std::string> always_different(const std::vector<Snapshot>& nodes) {
  std::vector<std::string> names;
  for (const auto& [name, first] : nodes.front().software->parameters) {
    std::set<std::string_view> values;
    const auto is_new = [&, &name = name](const Snapshot& it) {
      const auto found = it.software->parameters.find(name);
      return found != it.software->parameters.end() && !found->second.is_default &&
             values.insert(found->second.value).second;
    };
    if (nodes.size() > 2 && name.find('_') != npos && first.value.starts_with('"') &&
        std::ranges::all_of(nodes, is_new)) {
      names.push_back(name);
    }
  }
  return names;
}

void drop_parameters(std::vector<Snapshot>& nodes, const std::vector<std::string>& names) {
  for (std::size_t i = 0; !names.empty() && i < nodes.size(); ++i) {
    const auto software = std::make_shared<SoftwareFacts>(*nodes[i].software);
    std::erase_if(software->parameters, [&](const auto& it) { return std::ranges::count(names, it.first) != 0; });
    nodes[i].software = software;
  }
}

std::string key_of(const SoftwareFacts& software) {
  std::string key;
  for (const auto& [name, value] : software.facts) {
    key += fmt::format("{}\n{}\n", name, value);
  }
  for (const auto& [name, it] : software.components) {
    key += fmt::format("{}\n{}\n{}\n{}\n{}\n{}\n", name, it.state, it.priority, it.state == "excluded" ? "" : it.reason,
                       it.file.path, it.file.fingerprint);
    for (const auto& [library, file] : it.libraries) {
      key.append(library).append(file.path).append(file.fingerprint);
    }
  }
  for (const auto& [name, it] : software.parameters) {
    key.append(name).append(it.value);
  }
  return std::to_string(std::hash<std::string>()(key));
}

/// The largest first.
std::vector<std::vector<const Snapshot*>> groups_of(const std::vector<Snapshot>& nodes) {
  std::map<const SoftwareFacts*, std::string> software_keys;
  std::map<std::string, std::size_t> numbers;
  std::vector<std::vector<const Snapshot*>> groups;
  for (const Snapshot& it : nodes) {
    std::string& software = software_keys[it.software.get()];
    software = software.empty() ? key_of(*it.software) : software;
    const std::size_t number = numbers.try_emplace(software + comparison_key(it.node), groups.size()).first->second;
    groups.resize(std::max(groups.size(), number + 1));
    groups[number].push_back(&it);
  }
  std::ranges::stable_sort(groups, std::greater(), [](const auto& it) { return it.size(); });
  return groups;
}

/// Which of the `larger` groups is most like `node`, and how they differ. Only the largest few are tried, since a fleet
/// may have thousands.
std::pair<std::size_t, std::vector<std::string>> compare_with_nearest(
    const Snapshot& node, std::span<const std::vector<const Snapshot*>> larger) {
  constexpr std::size_t most_tried = 16;
  std::pair<std::size_t, std::vector<std::string>> nearest;
  for (std::size_t i = 0; i < std::min(larger.size(), most_tried) && (i == 0 || nearest.second.size() > 1); ++i) {
    if (auto lines = compare_snapshots(*larger[i].front(), node, false);
        i == 0 || lines.size() < nearest.second.size()) {
      nearest = {i, std::move(lines)};
    }
  }
  return nearest;
}

std::string heading(const std::vector<const Snapshot*>& group, std::string_view of_one, std::string_view of_many) {
  std::vector<std::string> hosts;
  std::ranges::transform(group, std::back_inserter(hosts), [](const Snapshot* it) { return it->node.host; });
  return fmt::format("{} {}: {}", group.size(), group.size() == 1 ? of_one : of_many, fold_hosts(hosts));
}

}  // namespace

FleetReport compare_fleet(const sdk::Threads& threads, const std::vector<std::string>& paths) {
  std::vector<Snapshot> nodes(paths.size());
  FleetReport report{.lines = {}, .errors = std::vector<std::string>(paths.size()), .are_alike = false};
  Reader reader;
  threads.for_each(paths.size(), usable_cpus().size(), [&](std::size_t i) {
    try {
      nodes[i] = reader.read(paths[i]);
      drop_unique_interfaces(nodes[i].node);
    } catch (const Error& error) {
      report.errors[i] = error.what();
    }
  });
  reader.forget();
  std::erase(report.errors, "");
  std::erase_if(nodes, [](const Snapshot& it) { return !it.software; });
  if (nodes.empty()) {
    return report;
  }
  even_out_memory(nodes);
  const std::vector<std::string> left_out = always_different(nodes);
  drop_parameters(nodes, left_out);
  const auto groups = groups_of(nodes);
  report.are_alike = groups.size() == 1;
  report.lines.push_back(heading(groups.front(), "node is the reference", "nodes are alike"));
  for (std::size_t i = 1; i < groups.size(); ++i) {
    const auto [nearest, differences] = compare_with_nearest(*groups[i].front(), std::span(groups).first(i));
    const std::string from = nearest == 0 ? "" : " from " + groups[nearest].front()->node.host;
    report.lines.push_back(heading(groups[i], "node differs" + from, "nodes differ" + from));
    for (const std::string& line : differences) {
      report.lines.push_back("  " + line);
    }
  }
  if (!left_out.empty()) {
    report.lines.push_back("Left out, since no two nodes agree on them: " + join(left_out));
  }
  return report;
}

}  // namespace tenon::detail
