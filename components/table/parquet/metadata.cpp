#include "metadata.hpp"

#include <thrift/protocol/TCompactProtocol.h>
#include <thrift/transport/TBufferTransports.h>

#include <parquet_types.cpp>  // NOLINT(bugprone-suspicious-include): as a system header, it gives no warnings.

#include <fmt/core.h>

namespace tenon::table::parquet {

std::uint64_t checked(std::int64_t number, std::uint64_t limit, std::string_view what) {
  if (number < 0) {
    damaged(fmt::format("{} is {}", what, number));
  }
  if (static_cast<std::uint64_t>(number) > limit) {
    refuse(fmt::format("it is damaged, or too large: {} is {}, and may be {} at most", what, number, limit));
  }
  return static_cast<std::uint64_t>(number);
}

// A list is sized before its items are read. Each takes a byte at least, and no real one has a million.
template <class Struct>
std::optional<std::size_t> parse(ByteSpan bytes, Struct& into) try {
  using apache::thrift::transport::TMemoryBuffer;
  constexpr std::int32_t longest_list = 1 << 20;
  const auto size = static_cast<std::int32_t>(std::min<std::uint64_t>(bytes.size(), max_footer_bytes));
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): a buffer that only observes writes nothing.
  auto* const data = reinterpret_cast<std::uint8_t*>(const_cast<std::byte*>(bytes.data()));
  const auto buffer = std::make_shared<TMemoryBuffer>(data, size, TMemoryBuffer::OBSERVE,
                                                      std::make_shared<apache::thrift::TConfiguration>(INT32_MAX));
  apache::thrift::protocol::TCompactProtocolT<TMemoryBuffer> protocol(buffer, size, std::min(size, longest_list));
  into = {};
  into.read(&protocol);
  return static_cast<std::size_t>(size) - buffer->available_read();
} catch (const apache::thrift::TException&) {
  return std::nullopt;
}

template std::optional<std::size_t> parse(ByteSpan, thrift::Footer&);
template std::optional<std::size_t> parse(ByteSpan, thrift::OffsetIndex&);
template std::optional<std::size_t> parse(ByteSpan, thrift::PageHeader&);

}  // namespace tenon::table::parquet
