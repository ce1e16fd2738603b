// What lies behind the C API's handles, and the rules of crossing it.
#pragma once

#include <cstddef>
#include <exception>
#include <string>

#include <tenon/tenon.h>
#include <tenon/tenon.hpp>

struct tenon_error {
  int code;
  int native_code;
  std::string component;
  std::string message;
};

struct tenon_context {
  tenon::Context value;
};

struct tenon_request {
  tenon::Request value;
};

struct tenon_table {
  tenon::Table value;
  tenon::Context context;
};

struct tenon_ragged {
  tenon::RaggedTable value;
};

namespace tenon::c {

/// For the exception that is being handled.
tenon_error* current_error() noexcept;

template <class Call>
tenon_error* guarded(Call call) noexcept {
  try {
    call();
    return nullptr;
  } catch (...) {
    return current_error();
  }
}

template <class T>
T* required(T* pointer, const char* name) {
  if (pointer == nullptr) {
    throw Error(Code::invalid_argument, std::string(name) + " is NULL");
  }
  return pointer;
}

template <class T>
std::span<T> array_at(T* data, std::size_t count, const char* name) {
  return {count == 0 ? data : required(data, name), count};
}

inline const Context& owner(const tenon_context* context) { return required(context, "context")->value; }

inline std::span<const std::byte> bytes_at(const void* data, std::size_t bytes) {
  return array_at(static_cast<const std::byte*>(data), bytes, "data");
}

inline std::span<std::byte> room_at(void* data, std::size_t bytes) {
  return array_at(static_cast<std::byte*>(data), bytes, "data");
}

/// They lie one after the other in `room`, which they must fill.
std::vector<io::Read> to_ranges(const std::uint64_t* offsets, const std::uint64_t* sizes, std::size_t count,
                                std::span<std::byte> room);
RawLayout to_layout(const tenon_layout* given);
std::pair<std::vector<std::string>, RaggedOptions> to_source(const tenon_source* given);
/// The same for a `Table`, which may have scales, and no offsets.
std::pair<std::vector<std::string>, OpenOptions> to_table_source(const tenon_source* given);
Values to_values(const tenon_values* given, const char* name);
void show_members(std::span<const MemberInfo> members, void (*visit)(void*, const tenon_member*), void* data);
void show_candidates(const Selection& selection, void (*visit)(void*, const tenon_candidate*), void* data);

/// Sets `*handle` to a new one around what `make` returns, or to null.
template <class Handle, class Make>
tenon_error* create(Handle** handle, Make make) noexcept {
  return guarded([&] {
    *required(handle, "the place for the result") = nullptr;
    *handle = new Handle{make()};
  });
}

/// Copies a size-prefixed struct of any version over `known`, which is zeroed. `least` is its size in the first one.
/// Fields of a later version must be zero, so that nothing that the caller asks for is ignored.
void read_sized(const void* given, void* known, std::size_t known_size, std::size_t least, const char* name);

template <class Struct>
Struct sized(const Struct* given, std::size_t least, const char* name) {
  Struct known{};
  read_sized(required(given, name), &known, sizeof known, least, name);
  return known;
}

}  // namespace tenon::c

/// The size that a struct had when `field` was its last.
#define TENON_SIZE_THROUGH(Struct, field) (offsetof(Struct, field) + sizeof(Struct::field))
