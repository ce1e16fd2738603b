#include "frameworks/table/opening/choice.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include <tenon/sdk/npy.hpp>
#include <tenon/sdk/text.hpp>

#include "frameworks/table/opening/known_formats.hpp"

namespace tenon::table {
namespace {

std::string percent_decoded(std::string_view text) {
  std::string bytes;
  while (!text.empty()) {
    const auto byte = text.starts_with('%') ? sdk::to_number<unsigned char>(text.substr(1, 2), 16) : std::nullopt;
    bytes += byte ? static_cast<char>(*byte) : text.front();
    text.remove_prefix(std::min<std::size_t>(byte ? 3 : 1, text.size()));
  }
  return bytes;
}

bool has_magic(const Location& location, std::string_view key) {
  const std::size_t colon = key.find(':');
  const std::string_view kind = key.substr(0, colon);
  const auto offset = kind.starts_with("magic@") ? sdk::to_number<std::size_t>(kind.substr(6))
                      : kind == "magic"          ? std::optional<std::size_t>(0)
                                                 : std::nullopt;
  return offset && *offset < location.head.size() &&
         location.head.substr(*offset).starts_with(percent_decoded(key.substr(colon + 1)));
}

/// The name of the first entry follows its length.
bool has_first_entry(const Location& location, std::string_view key) {
  constexpr std::string_view kind = "zip:";
  constexpr std::size_t length_at = 26;
  constexpr std::size_t name_at = 30;
  const std::string_view head = location.head;
  return key.starts_with(kind) && head.starts_with(npy::zip_magic) && head.size() > name_at &&
         head.substr(name_at, number_at<std::uint16_t>(head, length_at)).ends_with(key.substr(kind.size()));
}

bool has_suffix(const Location& location, std::string_view key) {
  constexpr std::string_view kind = "suffix:";
  return key.starts_with(kind) && sdk::lower(location.file_name()).ends_with(sdk::lower(key.substr(kind.size())));
}

bool takes_dtype(const Location& location, std::string_view key) {
  constexpr std::string_view kind = "layout:";
  const RawLayout& layout = *location.layout;
  return key.starts_with(kind) && location.head.starts_with(percent_decoded(key.substr(kind.size()))) &&
         layout.row_shape.empty() && layout.offset == 0 && !layout.rows;
}

bool is_key(std::string_view key) {
  constexpr std::array kinds{"scheme:", "layout:", "magic:", "magic@", "zip:", "suffix:"};
  return key == "layout" || std::ranges::any_of(kinds, [&](const char* kind) { return key.starts_with(kind); });
}

Component& named_format(const Context& context, std::string_view format) {
  std::vector<std::string> names;
  for (const Candidate& it : context.selection(Component::framework_name).candidates) {
    names.insert(names.end(), it.is_layer ? 0 : 1, it.name);
  }
  if (std::ranges::count(names, format) == 0) {
    throw Error(Code::not_found, fmt::format("there is no format {}, only {}", sdk::quote(format), sdk::join(names)));
  }
  return context.select_named<Component>(format);
}

/// The first refusal leads. One that could not be selected, for which `by` is null, counts only if none refuses.
void add_failure(std::optional<Error>& failure, const Error& error, const Component* by) {
  if (!failure || (by != nullptr && failure->code() == Code::unavailable)) {
    failure = error;
  } else if (by != nullptr) {
    failure = Error(failure->code(),
                    fmt::format("{}\n  {} refuses it too: {}", failure->what(), by->innermost().name(), error.what()),
                    failure->native_code(), failure->component());
  }
}

/// Returns false if no key matches. A few bytes can match by chance, so one refusal is not the last word.
bool open_by_keys(const Context& context, const Location& location, const std::vector<std::string>& keys,
                  const std::function<void(Component&)>& open) {
  std::vector<const tenon::Component*> tried;
  std::optional<Error> failure;
  for (const auto matches : {has_magic, has_first_entry, has_suffix}) {
    for (const std::string& key : keys) {
      Component* component = nullptr;
      try {
        component = matches(location, key) ? &context.select<Component>(key) : nullptr;
        if (component != nullptr && std::ranges::count(tried, &component->innermost()) == 0) {
          tried.push_back(&component->innermost());
          open(*component);
          return true;
        }
      } catch (const Error& error) {
        const bool is_refusal = error.code() == Code::bad_format || error.code() == Code::out_of_range;
        if (component == nullptr ? error.code() != Code::unavailable : !is_refusal) {
          throw;
        }
        add_failure(failure, error, component);
      }
    }
  }
  if (failure) {
    throw Error(*failure);
  }
  return false;
}

[[noreturn]] void refuse_unknown(const Location& location, const std::vector<std::string>& keys) {
  std::string cause = why_unknown(location.head, location.file->size());
  if (const auto odd = std::ranges::find_if_not(keys, is_key); odd != keys.end()) {
    cause += fmt::format(
        "\n  A table component declares the key {}, but a key is scheme:NAME, layout, layout:BYTES, magic:BYTES, "
        "magic@N:BYTES, zip:TEXT or suffix:TEXT",
        sdk::quote(*odd));
  }
  throw Error(Code::bad_format, cause);
}

}  // namespace

Component* component_for_scheme(const Context& context, const storage::Uri& uri) {
  const std::string key = "scheme:" + uri.scheme;
  return std::ranges::count(context.keys(Component::framework_name), key) != 0 ? &context.select<Component>(key)
                                                                               : nullptr;
}

void require_format(const Component& component, std::string_view format, std::string_view what) {
  if (const std::string& name = component.innermost().name();
      !format.empty() && name != fmt::format("table/{}", format)) {
    throw Error(Code::invalid_argument,
                fmt::format("the format is given as {}, but {} is for {}", sdk::quote(format), what, name));
  }
}

void open_with_component(const Context& context, const Location& location, std::string_view format,
                         const std::function<void(Component&)>& open) {
  const std::vector<std::string> keys = context.keys(Component::framework_name);
  if (const RawLayout* const layout = location.layout) {
    const auto own = std::ranges::find_if(keys, std::bind_front(takes_dtype, std::cref(location)));
    const bool is_raw = format == "raw" || own == keys.end();
    Component& component = context.select<Component>(is_raw ? "layout" : *own);
    require_format(component, format, "a file with a dtype");
    if (is_raw) {
      refuse_as_rows(*layout, location.head, location.file->size());
    }
    open(component);
  } else if (!format.empty()) {
    open(named_format(context, format));
  } else if (keys.empty()) {
    open(context.select<Component>());  // It says where it has looked.
  } else if (!open_by_keys(context, location, keys, open)) {
    refuse_unknown(location, keys);
  }
}

}  // namespace tenon::table
