#include "hierarchy.hpp"

#include <set>

#include <tenon/sdk/anndata.hpp>
#include <tenon/sdk/text.hpp>
#include <tenon/sdk/threads.hpp>

#include "array.hpp"

namespace tenon::table::zarr {
namespace {

constexpr std::size_t nodes_at_once = 16;

class Hierarchy {
 public:
  Hierarchy(const Context& context, std::shared_ptr<const Store> store, const Location& location)
      : context_(&context),
        store_(std::move(store)),
        location_(&location),
        is_v3_(store_->is_one_file() ? store_->open("zarr.json").has_value() : location.file_name() == "zarr.json") {}

  std::vector<Member> members() const {
    const std::optional<Found> root = find("");
    if (!root) {
      refuse("it is a zip archive, but holds no Zarr store, .npy files or PyTorch tensors");
    }
    std::vector<Member> members;
    if (std::optional<Member> only = member_of("", *root)) {
      return {std::move(*only)};
    }
    std::vector<std::string> paths = location_->names();
    const bool descends = paths.empty();
    paths = descends ? children_of("", *root) : paths;
    // Links in a directory may lead in a circle.
    constexpr std::size_t deepest = 32;
    for (std::size_t depth = 0; !paths.empty() && depth < deepest; ++depth) {
      std::vector<std::optional<Member>> found(paths.size());
      std::vector<std::vector<std::string>> below(paths.size());
      sdk::Threads(*context_).for_each(paths.size(), nodes_at_once, [&](std::size_t i) {
        const std::string path = paths[i].substr(paths[i].starts_with('/') ? 1 : 0);
        if (const std::optional<Found> node = find(path)) {
          found[i] = location_->wants(path) ? member_of(path, *node) : std::nullopt;
          below[i] = descends && !node->is_array ? children_of(path, *root) : below[i];
        }
      });
      paths.clear();
      for (std::size_t i = 0; i < found.size(); ++i) {
        paths.insert(paths.end(), below[i].begin(), below[i].end());
        if (auto& member = found[i]) {
          members.push_back(std::move(*member));
        }
      }
    }
    return members;
  }

 private:
  struct Found {
    Node node;
    Json metadata;
    bool is_array;
  };

  static std::string prefix_of(const std::string& path) { return path.empty() ? "" : path + "/"; }

  [[nodiscard]] std::optional<Found> find(const std::string& path) const {
    for (const std::string name : is_v3_ ? std::vector{"zarr.json"} : std::vector{".zarray", ".zgroup"}) {
      if (const std::optional<Object> object = store_->open(prefix_of(path) + name)) {
        Json metadata = parse_json(*object);
        const bool is_array = is_v3_ ? metadata.at("node_type") == "array" : name == ".zarray";
        return Found{{store_, prefix_of(path), prefix_of(path) + name, object->file}, std::move(metadata), is_array};
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] Json document(const std::string& key) const {
    const std::optional<Object> object = store_->open(key);
    return object ? parse_json(*object) : Json::object();
  }

  [[nodiscard]] std::optional<Member> member_of(const std::string& path, const Found& found) const {
    if (found.is_array) {
      return zarr::member_of(*context_, path, found.node, found.metadata);
    }
    const Json attributes =
        is_v3_ ? found.metadata.value("attributes", Json::object()) : document(found.node.prefix + ".zattrs");
    anndata::Group group{path, attributes.value("encoding-type", ""), {}};
    group.shape =
        group.encoding.ends_with("_matrix") ? attributes.at("shape").get<std::vector<std::uint64_t>>() : group.shape;
    return anndata::member_of(*context_, found.node.metadata, group, [&](const std::string& name) {
      const std::optional<Found> child = find(name);
      return child && child->is_array ? zarr::member_of(*context_, name, child->node, child->metadata)
                                      : Member{name, "V0", {}, {}, {}, "it is missing"};
    });
  }

  /// Consolidated metadata may be out of date, so it only gives the names, and only where nothing else can.
  [[nodiscard]] std::vector<std::string> children_of(const std::string& path, const Found& root) const {
    const std::string prefix = prefix_of(path);
    std::set<std::string> children;
    if (const auto names = store_->directories(prefix)) {
      std::ranges::for_each(*names, [&](const std::string& name) { children.insert(prefix + name); });
      return {children.begin(), children.end()};
    }
    const Json consolidated = is_v3_ ? root.metadata.value("consolidated_metadata", Json()) : document(".zmetadata");
    if (!consolidated.contains("metadata")) {
      refuse(
          "its store cannot be listed, and it has no consolidated metadata, so give the whole name of an array that it "
          "has");
    }
    for (const auto& entry : consolidated.at("metadata").items()) {
      const std::size_t end = entry.key().find('/', prefix.size());
      if (entry.key().starts_with(prefix) && (is_v3_ || end != std::string::npos)) {
        children.insert(entry.key().substr(0, end));
      }
    }
    return {children.begin(), children.end()};
  }

  const Context* context_;
  std::shared_ptr<const Store> store_;
  const Location* location_;
  bool is_v3_;
};

}  // namespace

std::vector<Member> members_of(const Context& context, std::shared_ptr<const Store> store,
                               const Location& location) try {
  std::vector<Member> members = Hierarchy(context, std::move(store), location).members();
  if (location.use == Use::dataset && location.wants_all()) {
    anndata::keep_usual(members);
  }
  return members;
} catch (const Json::exception& error) {
  refuse("its Zarr metadata is damaged: " + sdk::quote(error.what()));
}

}  // namespace tenon::table::zarr
