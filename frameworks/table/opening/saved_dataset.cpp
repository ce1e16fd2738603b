#include "frameworks/table/opening/saved_dataset.hpp"

#include <filesystem>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <tenon/sdk/text.hpp>
#include <tenon/storage/names.hpp>

#include "frameworks/table/opening/not_data.hpp"
#include "frameworks/table/opening/open_source.hpp"

namespace tenon::table {
namespace {

using Json = nlohmann::json;

constexpr std::string_view state_name = "state.json";
constexpr std::uint64_t max_json_bytes = 64U << 20U;

/// Gives `take` the file's object, and reports what that finds missing as damage.
template <class Take>
std::vector<std::string> read_names(const Context& context, const std::string& uri, Take take) {
  const storage::Reader file(context, uri);
  return naming(file.uri(), [&] {
    if (file.size() > max_json_bytes) {
      refuse(fmt::format("it is larger than the limit of {} MiB", max_json_bytes >> 20U));
    }
    std::string text(file.size(), '\0');
    file.read(0, std::as_writable_bytes(std::span(text)));
    try {
      return take(Json::parse(text));
    } catch (const Json::exception& error) {
      const std::string cause = detail::why_not_data(text);
      refuse(!cause.empty() ? cause : "it is damaged, or not from save_to_disk: " + sdk::printable(error.what()));
    }
  });
}

std::vector<std::string> data_files(const Context& context, const std::string& directory) {
  return read_names(context, storage::join(directory, state_name), [&](const Json& state) {
    if (!state.value("_indices_data_files", Json()).empty()) {
      refuse("an old version of datasets saved it with an order of its own; load it, and save it again");
    }
    std::vector<std::string> files;
    for (const Json& file : state.at("_data_files")) {
      files.push_back(storage::join(directory, file.at("filename").get<std::string>()));
    }
    if (files.empty()) {
      refuse("the dataset is empty, and so has no files");
    }
    return files;
  });
}

[[noreturn]] void refuse_splits(const Context& context, const std::string& directory, const std::string& index) {
  const auto splits =
      read_names(context, index, [](const Json& it) { return it.at("splits").get<std::vector<std::string>>(); });
  const std::string shown = storage::Uri::parse(directory).text;
  throw Error(Code::invalid_argument,
              sdk::printable(fmt::format("{}: it holds the splits {}; name one, as in {}", shown, sdk::join(splits),
                                         storage::join(shown, splits.empty() ? "train" : splits.front()))));
}

}  // namespace

std::vector<std::string> saved_files(const Context& context, const std::string& source) {
  const storage::Uri uri = storage::Uri::parse(source);
  if (std::filesystem::path(uri.path).filename() == state_name && source.ends_with(state_name)) {
    const std::string directory = source.substr(0, source.size() - state_name.size());
    return data_files(context, directory.empty() ? "." : directory);
  }
  if (!may_be_directory(context, uri)) {
    return {};
  }
  if (is_found(context, storage::join(source, state_name))) {
    return data_files(context, source);
  }
  if (const std::string index = storage::join(source, "dataset_dict.json"); is_found(context, index)) {
    refuse_splits(context, source, index);
  }
  return {};
}

}  // namespace tenon::table
