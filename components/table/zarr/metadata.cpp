#include "metadata.hpp"

#include <numeric>
#include <ranges>

#include <fmt/core.h>

#include <tenon/sdk/text.hpp>

namespace tenon::table::zarr {
namespace {

using Sizes = std::vector<std::uint64_t>;

constexpr std::uint64_t max_json_bytes = 256U << 20U;
constexpr std::size_t max_depth = 100;

/// It puts quotes around the words that JSON lacks.
std::string as_strict_json(std::string_view text) {
  std::string strict;
  bool is_in_string = false;
  for (std::size_t depth = 0; !text.empty();) {
    const char next = text.front();
    const bool is_word =
        !is_in_string && (text.starts_with("NaN") || text.starts_with("Infinity") || text.starts_with("-Infinity"));
    const std::size_t size = is_word ? text.find_first_of("Ny", 1) + 1 : is_in_string && next == '\\' ? 2 : 1;
    is_in_string ^= next == '"';
    depth += !is_in_string && (next == '[' || next == '{') ? 1U : 0U;
    depth -= !is_in_string && (next == ']' || next == '}') && depth != 0 ? 1U : 0U;
    if (depth > max_depth) {
      refuse(fmt::format("its JSON is nested more than {} deep", max_depth));
    }
    strict.append(is_word ? "\"" : "").append(text.substr(0, size)).append(is_word ? "\"" : "");
    text.remove_prefix(std::min(size, text.size()));
  }
  return strict;
}

Sizes sizes_of(const Json& list) {
  constexpr std::size_t max_axes = 64;
  if (!list.is_array() || list.size() > max_axes || !std::ranges::all_of(list, &Json::is_number_unsigned)) {
    refuse("it is damaged: a shape is no list of sizes");
  }
  return list.get<Sizes>();
}

/// Takes in the codecs in the order in which they were applied.
class Codecs {
 public:
  explicit Codecs(Metadata& into) : into_(&into), order_(into.grid.shape.size()) {
    std::iota(order_.begin(), order_.end(), 0);
  }

  void add(std::string name, const Json& options) {
    name.erase(0, name.starts_with("numcodecs.") ? name.find('.') + 1 : 0);
    if (name == "transpose") {
      transpose(options.at("order"));
    } else if (name == "bytes" || name == "endian") {
      is_big_endian = options.value("endian", "little") == "big";
    } else if (name == "vlen-utf8" || name == "vlen-bytes") {
      into_->text_format = name == "vlen-utf8" ? "U" : "Z";
    } else if (name == "sharding_indexed") {
      refuse("it has shards within shards, or other codecs around its shards");
    } else if (name != "bitround" &&
               (name != "quantize" || options.value("astype", Json()) != options.value("dtype", Json()))) {
      into_->codecs.push_back(stage_of(name, options));  // Those two only round what they store.
    }
  }

  void add_all(const Json& list) {
    for (const Json& codec : list.get_ref<const Json::array_t&>()) {
      add(name_of(codec), configuration_of(codec));
    }
  }

  /// Within a decoded chunk.
  [[nodiscard]] Sizes strides() const {
    Sizes strides(order_.size());
    std::uint64_t stride = into_->grid.fill.size();
    for (const std::uint64_t axis : std::views::reverse(order_)) {
      strides[axis] = std::exchange(stride, bytes_in(std::array{stride}, into_->grid.cell_shape[axis]));
    }
    return strides;
  }

  bool is_big_endian = false;

 private:
  void transpose(const Json& given) {
    const Sizes before = order_;
    if (given == "F") {
      std::ranges::reverse(order_);
    } else if (given != "C") {
      if (order_ = sizes_of(given); !std::ranges::is_permutation(order_, before)) {
        refuse("it is damaged: the order of its axes does not fit its shape");
      }
      std::ranges::for_each(order_, [&](std::uint64_t& axis) { axis = before[axis]; });
    }
  }

  static codec::Stage stage_of(const std::string& name, const Json& options) {
    codec::Stage stage{name == "lz4" ? "lz4_sized" : name == "bz2" ? "bzip2" : name, {}, options.dump()};
    if (name == "shuffle") {
      stage.parameters = {options.value("elementsize", 4U)};
    } else if (name == "crc32" || name == "adler32" || name == "crc32c") {
      const Json location = options.value("location", Json());
      stage.parameters = {location == "start" || (location.is_null() && name != "crc32c") ? 1U : 0U};
    }
    return stage;
  }

  Metadata* into_;
  Sizes order_;  // The stored axes, from the outermost.
};

void read_v2(const Json& array, Metadata& it, Codecs& codecs) {
  it.grid.cell_shape = sizes_of(array.at("chunks"));
  codecs.add("transpose", {{"order", array.at("order")}});
  Json all = array.value("filters", Json());
  all.push_back(array.value("compressor", Json()));
  for (const Json& codec : all) {
    if (!codec.is_null()) {
      codecs.add(codec.at("id").get<std::string>(), codec);
    }
  }
  it.dtype = it.text_format.empty() ? dtype_of_v2(array.at("dtype")) : it.dtype;
  it.separator = array.value("dimension_separator", Json()) == "/" ? "/" : ".";
}

void read_shards(const Json& options, Metadata& it) {
  const Sizes shard = std::exchange(it.grid.cell_shape, sizes_of(options.at("chunk_shape")));
  Sharding& sharding = it.sharding.emplace();
  for (std::size_t axis = 0; axis < std::max(shard.size(), it.grid.cell_shape.size()); ++axis) {
    if (shard.size() != it.grid.cell_shape.size() || it.grid.cell_shape[axis] == 0 || shard[axis] == 0 ||
        shard[axis] % it.grid.cell_shape[axis] != 0) {
      refuse("it is damaged: its shards are not made of whole chunks");
    }
    sharding.cells.push_back(shard[axis] / it.grid.cell_shape[axis]);
  }
  Metadata index;
  Codecs codecs(index);
  codecs.add_all(options.at("index_codecs"));
  if (codecs.is_big_endian ||
      !std::ranges::all_of(index.codecs, [](const auto& stage) { return stage.codec == "crc32c"; })) {
    refuse("the index of its shards is big-endian, or has another codec than crc32c");
  }
  sharding.index_codecs = index.codecs;
  sharding.is_index_first = options.value("index_location", "end") == "start";
}

void read_v3(const Json& array, Metadata& it, Codecs& codecs) {
  if (const std::string grid = name_of(array.at("chunk_grid")); grid != "regular") {
    refuse(fmt::format("its chunks lie in a {} grid, and not in a regular one", sdk::quote(grid)));
  }
  if (!array.value("storage_transformers", Json()).empty()) {
    refuse("it has a storage transformer, which Tenon lacks");
  }
  it.grid.cell_shape = sizes_of(configuration_of(array.at("chunk_grid")).at("chunk_shape"));
  const Json& all = array.at("codecs");
  if (all.size() == 1 && name_of(all.at(0)) == "sharding_indexed") {
    read_shards(configuration_of(all.at(0)), it);
  }
  codecs.add_all(it.sharding ? configuration_of(all.at(0)).at("codecs") : all);
  it.dtype = it.text_format.empty() ? dtype_of_v3(array.at("data_type"), codecs.is_big_endian) : it.dtype;
  const std::string keys = name_of(array.at("chunk_key_encoding"));
  it.key_prefix = keys == "default" ? "c" : "";
  it.separator = configuration_of(array.at("chunk_key_encoding")).value("separator", keys == "default" ? "/" : ".");
  if ((keys != "default" && keys != "v2") || (it.separator != "/" && it.separator != ".")) {
    refuse(fmt::format("its chunks have names of the kind {}, which Tenon lacks", sdk::quote(keys)));
  }
}

}  // namespace

Json parse_json(const Object& object) try {
  if (object.range.size > max_json_bytes) {
    refuse(fmt::format("its JSON has more than the limit of {}", sdk::size_text(max_json_bytes)));
  }
  const Bytes bytes = object.read(0, object.range.size);
  return Json::parse(as_strict_json({reinterpret_cast<const char*>(bytes.data()), bytes.size()}));
} catch (const Json::exception& error) {
  refuse("its Zarr metadata is damaged: " + sdk::quote(error.what()));
}

Metadata metadata_of(const Json& array) try {
  Metadata it;
  it.grid.shape = sizes_of(array.at("shape"));
  Codecs codecs(it);
  const Json& version = array.at("zarr_format");
  if (version != 2 && version != 3) {
    refuse(fmt::format("it has version {} of Zarr, and only 2 and 3 are known", sdk::printable(version.dump())));
  }
  version == 2 ? read_v2(array, it, codecs) : read_v3(array, it, codecs);
  if (it.grid.cell_shape.size() != it.grid.shape.size()) {
    refuse("it is damaged: the chunks of an array do not fit its shape");
  }
  const Json fill = array.value("fill_value", Json());
  it.grid.fill = it.text_format.empty() ? fill_of(fill, it.dtype) : Bytes(1);
  it.fill_text = it.text_format.empty() ? "" : fill_text_of(fill, it.text_format == "U");
  it.grid.strides = codecs.strides();
  return it;
} catch (const Json::exception& error) {
  refuse("its Zarr metadata is damaged: " + sdk::quote(error.what()));
}

}  // namespace tenon::table::zarr
