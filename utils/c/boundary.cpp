#include "utils/c/boundary.hpp"

#include <algorithm>
#include <cstring>

#include <fmt/core.h>

#include <tenon/sdk/wait.hpp>

#include "base/os/thread_exit.hpp"

namespace tenon::c {
namespace {

constexpr std::size_t largest_struct = 256;

static_assert(static_cast<int>(Code::outcome_unknown) == TENON_OUTCOME_UNKNOWN);

/// For when there is no memory to describe an error in. Its texts are short enough to need none themselves.
tenon_error no_memory{TENON_OUT_OF_MEMORY, 0, "", "out of memory"};

tenon_error* describe_current() {
  try {
    throw;
  } catch (const Error& error) {
    return new tenon_error{static_cast<int>(error.code()), error.native_code(), std::string(error.component()),
                           error.what()};
  } catch (const std::bad_alloc&) {
    return &no_memory;
  } catch (const std::exception& error) {
    return new tenon_error{TENON_IO, 0, "", error.what()};
  } catch (...) {
    return new tenon_error{TENON_IO, 0, "", "a component threw something that is not a std::exception"};
  }
}

Subset to_subset(const tenon_subset* given) {
  const auto [size, first, count, ids] = sized(given, sizeof *given, "source.subset");
  return {first, count, ids == nullptr ? nullptr : std::make_shared<const std::vector<std::int64_t>>(ids, ids + count)};
}

}  // namespace

tenon_error* current_error() noexcept {
  detail::sleep_forever_if_thread_exits();
  try {
    return describe_current();
  } catch (const std::bad_alloc&) {
    return &no_memory;
  }
}

void read_sized(const void* given, void* known, std::size_t known_size, std::size_t least, const char* name) {
  const std::size_t size = *static_cast<const std::size_t*>(given);
  if (size < least || size > largest_struct) {
    throw Error(Code::invalid_argument, fmt::format("{}.size is {}; set it to the sizeof the struct", name, size));
  }
  const auto* const bytes = static_cast<const char*>(given);
  if (std::any_of(bytes + std::min(size, known_size), bytes + size, [](char byte) { return byte != 0; })) {
    throw Error(
        Code::invalid_argument,
        fmt::format("{}.size is {}, which is not the sizeof the struct, or it sets a field that Tenon " TENON_VERSION
                    " does not have",
                    name, size));
  }
  std::memcpy(known, given, std::min(size, known_size));
}

RawLayout to_layout(const tenon_layout* given) {
  const auto layout = sized(given, TENON_SIZE_THROUGH(tenon_layout, offset), "layout");
  const auto shape = array_at(layout.row_shape, layout.row_dimensions, "layout.row_shape");
  return {.dtype = required(layout.dtype, "layout.dtype"),
          .row_shape = {shape.begin(), shape.end()},
          .offset = layout.offset,
          .rows = layout.rows == 0 ? std::nullopt : std::optional(layout.rows == TENON_NO_ROWS ? 0 : layout.rows)};
}

namespace {

tenon_source known_fields(const tenon_source* given) {
  return sized(given, TENON_SIZE_THROUGH(tenon_source, count), "source");
}

std::pair<std::vector<std::string>, RaggedOptions> without_scales(const tenon_source& source) {
  std::vector<std::string> names;
  for (const char* const name : array_at(source.names, source.count, "source.names")) {
    names.emplace_back(required(name, "a name of the source"));
  }
  const auto text = [](const char* it) { return it == nullptr ? "" : it; };
  const auto layout = source.layout == nullptr ? std::nullopt : std::optional(to_layout(source.layout));
  RaggedOptions options{text(source.member), layout, text(source.offsets), text(source.offsets_member)};
  options.format = text(source.format);
  if (source.subset != nullptr) {
    options.subset = to_subset(source.subset);
  }
  return {names, options};
}

}  // namespace

std::pair<std::vector<std::string>, RaggedOptions> to_source(const tenon_source* given) {
  const tenon_source source = known_fields(given);
  if (source.scales != nullptr || source.scale_block != nullptr) {
    throw Error(Code::invalid_argument, "scales are for tenon_table_open_source");
  }
  return without_scales(source);
}

std::pair<std::vector<std::string>, OpenOptions> to_table_source(const tenon_source* given) {
  const tenon_source source = known_fields(given);
  const auto [names, options] = without_scales(source);
  if (!options.offsets.empty() || !options.offsets_member.empty()) {
    throw Error(Code::invalid_argument, "offsets are for tenon_ragged_open");
  }
  const std::span block(source.scale_block, source.scale_block == nullptr ? 0 : 2);
  return {names,
          {options.member,
           options.layout,
           options.subset,
           options.format,
           source.scales == nullptr ? "" : source.scales,
           {block.begin(), block.end()}}};
}

Values to_values(const tenon_values* given, const char* name) {
  const auto values = sized(given, TENON_SIZE_THROUGH(tenon_values, count), name);
  const DType dtype(required(values.dtype, "a dtype"));
  std::size_t bytes = 0;
  if (__builtin_mul_overflow(values.count, dtype.size(), &bytes)) {
    throw Error(Code::invalid_argument, std::string(name) + ".count is too large");
  }
  return {dtype, bytes_at(values.data, bytes)};
}

std::vector<io::Read> to_ranges(const std::uint64_t* offsets, const std::uint64_t* sizes, std::size_t count,
                                std::span<std::byte> room) {
  const auto starts = array_at(offsets, count, "offsets");
  std::vector<io::Read> ranges;
  for (const std::uint64_t size : array_at(sizes, count, "sizes")) {
    if (size > room.size()) {
      break;
    }
    ranges.push_back({starts[ranges.size()], room.first(size)});
    room = room.subspan(size);
  }
  if (ranges.size() != count || !room.empty()) {
    throw Error(Code::invalid_argument, "bytes is not the sum of the ranges' sizes");
  }
  return ranges;
}

void show_candidates(const Selection& selection, void (*visit)(void*, const tenon_candidate*), void* data) {
  required(visit, "visit");
  for (const Candidate& it : selection.candidates) {
    const char* const state = to_string(it.state).data();  // A literal, and so terminated.
    const tenon_candidate shown{sizeof shown,      it.name.c_str(),   state,          it.priority,
                                it.reason.c_str(), it.remedy.c_str(), it.path.c_str()};
    visit(data, &shown);
  }
}

}  // namespace tenon::c

const char* tenon_version() { return TENON_VERSION; }

int tenon_error_code(const tenon_error* error) { return error == nullptr ? 0 : error->code; }
int tenon_error_native_code(const tenon_error* error) { return error == nullptr ? 0 : error->native_code; }
const char* tenon_error_component(const tenon_error* error) { return error == nullptr ? "" : error->component.c_str(); }
const char* tenon_error_message(const tenon_error* error) { return error == nullptr ? "" : error->message.c_str(); }

void tenon_error_destroy(tenon_error* error) {
  if (error != &tenon::c::no_memory) {
    delete error;
  }
}

void tenon_set_interrupt_check(int (*check)(void*), void* data) { tenon::sdk::set_interrupt_check({check, data}); }
