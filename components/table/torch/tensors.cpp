#include "tensors.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include <tenon/sdk/text.hpp>

namespace tenon::table::torch {
namespace {

using pickle::Value;
using Kind = Value::Kind;
using Items = std::span<const Value* const>;

constexpr std::size_t max_depth = 200;
// Shared values are visited once for each way to them, so a small pickle could otherwise take for ever.
constexpr std::size_t max_name_bytes = 256U << 20U;

const Value& item(Items items, std::size_t position, Kind kind) {
  if (position >= items.size() || items[position]->kind != kind) {
    refuse("its pickle is damaged: a tensor has arguments of the wrong kind");
  }
  return *items[position];
}

std::uint64_t size_at(Items items, std::size_t position) {
  const std::int64_t size = item(items, position, Kind::integer).integer;
  if (size < 0) {
    refuse("its pickle is damaged: a tensor has a negative size");
  }
  return static_cast<std::uint64_t>(size);
}

std::vector<std::uint64_t> sizes_at(Items items, std::size_t position) {
  const Items list = item(items, position, Kind::sequence).items;
  std::vector<std::uint64_t> sizes(std::min(list.size(), max_depth));
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    sizes[i] = size_at(list, i);
  }
  if (sizes.size() != list.size()) {
    refuse(fmt::format("a tensor has more than the limit of {} dimensions", max_depth));
  }
  return sizes;
}

/// Of a storage class, or of a dtype, whose names are NumPy's and ml_dtypes'.
std::optional<DType> type_named(std::string_view name) try {
  constexpr std::array<std::pair<std::string_view, const char*>, 12> storages{{{"Bool", "bool"},
                                                                               {"Byte", "uint8"},
                                                                               {"Char", "int8"},
                                                                               {"Short", "int16"},
                                                                               {"Int", "int32"},
                                                                               {"Long", "int64"},
                                                                               {"Half", "float16"},
                                                                               {"BFloat16", "bfloat16"},
                                                                               {"Float", "float32"},
                                                                               {"Double", "float64"},
                                                                               {"ComplexFloat", "complex64"},
                                                                               {"ComplexDouble", "complex128"}}};
  const auto* const found =
      std::ranges::find_if(storages, [&](const auto& it) { return name == std::string(it.first) + "Storage"; });
  return DType(found == storages.end() ? name : found->second);
} catch (const Error&) {
  return std::nullopt;
}

Tensor unreadable(Member member, std::string cause) {
  member.problem = std::move(cause);
  return {std::move(member)};
}

/// The arguments are the storage, offset, shape and strides. The type is the storage's, or else the seventh.
Tensor view_of(Items arguments, bool names_type) {
  const Items storage = item(item(arguments, 0, Kind::persistent).items, 0, Kind::sequence).items;
  const std::string_view type_name =
      (names_type ? item(arguments, 6, Kind::global) : item(storage, 1, Kind::global)).items[1]->text;
  const auto type = type_named(type_name);
  const Member member{"", type.value_or("V0"), sizes_at(arguments, 2)};
  const std::vector<std::uint64_t> strides = sizes_at(arguments, 3);
  if (strides.size() != member.shape.size()) {
    refuse("its pickle is damaged: a tensor lacks a stride for each dimension");
  }
  if (!type) {
    return unreadable(member, fmt::format("its type {} is not known", sdk::quote(type_name)));
  }
  if (const std::size_t flags = names_type ? 7 : 6; flags < arguments.size() && !arguments[flags]->items.empty()) {
    return unreadable(member, "it is a conjugated or negated view");
  }
  // Before PyTorch 0.4, a storage could itself be a view, with a key, an offset and a size.
  const std::uint64_t start =
      storage.size() > 5 && storage[5]->kind == Kind::sequence ? size_at(storage[5]->items, 1) : 0;
  Tensor tensor{member, std::string(item(storage, 2, Kind::text).text),
                bytes_in(std::array{start + size_at(arguments, 1)}, type->size())};
  const bool is_empty = bytes_in(member.shape, type->size()) == 0;
  tensor.end = is_empty ? 0 : bytes_in({}, tensor.offset + type->size());
  for (std::size_t axis = 0; axis < strides.size() && !is_empty; ++axis) {
    tensor.strides.push_back(member.shape[axis] == 1 ? 0 : bytes_in(std::array{strides[axis]}, type->size()));
    tensor.end = bytes_in({}, tensor.end + bytes_in(std::array{member.shape[axis] - 1}, tensor.strides.back()));
  }
  return tensor;
}

/// If that is what calling `callable` makes.
std::optional<Tensor> tensor_of(const Value* callable, const Value* arguments) {
  for (std::size_t wrappers = 0; wrappers < max_depth; ++wrappers) {
    if (callable->is("torch._tensor", "_rebuild_from_type_v2") || callable->is("torch._tensor", "_rebuild_from_type")) {
      callable = &item(arguments->items, 0, Kind::global);
      arguments = &item(arguments->items, 2, Kind::sequence);
    } else if (callable->is("torch._utils", "_rebuild_parameter") ||
               callable->is("torch._utils", "_rebuild_parameter_with_state")) {
      const Value& data = item(arguments->items, 0, Kind::object);
      callable = data.items[0];
      arguments = data.items[1];
    } else {
      break;
    }
  }
  const std::string_view name = callable->is("torch._utils") ? callable->items[1]->text : "";
  if (name == "_rebuild_tensor" || name == "_rebuild_tensor_v2" || name == "_rebuild_tensor_v3") {
    return view_of(arguments->items, name.ends_with('3'));
  }
  const Member unknown{"", "V0", {}};
  return name == "_rebuild_sparse_tensor" ? unreadable(unknown, "it is sparse")
         : name == "_rebuild_qtensor"     ? unreadable(unknown, "it is quantized")
         : name.starts_with("_rebuild_")
             ? unreadable(unknown, fmt::format("it is no plain tensor, but one of {}", sdk::quote(name)))
             : std::optional<Tensor>();
}

std::string then(const std::string& path, std::string_view key) {
  return fmt::format("{}{}{}", path, path.empty() ? "" : "/", key);
}

/// The items of a tuple, as PyG names a type of edge, are joined with `__`.
std::string name_of(const Value& key) {
  std::vector<std::string> names;
  const std::array alone{&key};
  for (const Value* part :
       key.kind == Kind::sequence ? Items(key.items).first(std::min<std::size_t>(key.items.size(), 8)) : alone) {
    names.push_back(part->kind == Kind::text      ? std::string(part->text)
                    : part->kind == Kind::integer ? std::to_string(part->integer)
                                                  : "?");
  }
  return sdk::join(names, "__");
}

class Walk {
 public:
  void visit(const Value& value, const std::string& path) {
    name_bytes_ += path.size() + value.items.size() + sizeof(Value);
    if (ancestors_.size() == max_depth || name_bytes_ > max_name_bytes) {
      refuse(fmt::format("its pickle is nested more than {} deep, or has millions of containers", max_depth));
    }
    if (!is_container(value) || std::ranges::count(ancestors_, &value) != 0) {
      return;
    }
    ancestors_.push_back(&value);
    value.kind == Kind::object ? visit_object(value, path) : visit_items(value, path);
    ancestors_.pop_back();
  }

  std::vector<Tensor> found;

 private:
  static bool is_container(const Value& it) {
    return it.kind == Kind::sequence || it.kind == Kind::dict || it.kind == Kind::object;
  }

  void visit_items(const Value& value, const std::string& path) {
    const bool has_keys = value.kind == Kind::dict;
    for (std::size_t i = has_keys ? 1 : 0; i < value.items.size(); i += has_keys ? 2 : 1) {
      if (is_container(*value.items[i])) {
        visit(*value.items[i], then(path, has_keys ? name_of(*value.items[i - 1]) : std::to_string(i)));
      }
    }
  }

  void visit_object(const Value& object, const std::string& path) {
    if (std::optional<Tensor> tensor = tensor_of(object.items[0], object.items[1])) {
      tensor->member.name = path;
      found.push_back(std::move(*tensor));
      return;
    }
    visit(*object.items[1], path);
    if (object.contents != nullptr) {
      visit(*object.contents, path);
    }
    if (object.state != nullptr) {
      visit(*object.state, path);
    }
  }

  std::vector<const Value*> ancestors_;
  std::size_t name_bytes_ = 0;
};

}  // namespace

std::vector<Tensor> find_tensors(const pickle::Pickle& pickled) {
  Walk walk;
  walk.visit(pickled.root(), {});
  return std::move(walk.found);
}

std::map<std::string, std::uint64_t> element_sizes(const pickle::Pickle& pickled) {
  std::map<std::string, std::uint64_t> sizes;
  for (const Value& value : pickled.values()) {
    const Items id = value.kind == Kind::persistent ? Items(value.items.front()->items) : Items();
    if (!id.empty() && id.front()->text == "storage") {
      const std::string_view name = item(id, 1, Kind::global).items[1]->text;
      sizes[std::string(item(id, 2, Kind::text).text)] =
          name == "QInt32Storage" ? 4 : type_named(name).value_or("uint8").size();
    }
  }
  return sizes;
}

}  // namespace tenon::table::torch
