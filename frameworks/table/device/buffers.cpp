#include "frameworks/table/device/buffers.hpp"

#include <cstring>

#include <fmt/format.h>

#include <tenon/accelerator/component.hpp>
#include <tenon/sdk/bytes.hpp>

namespace tenon::table {
namespace {

using accelerator::Kind;

bool is_on_device(const accelerator::Allocation& found) {
  return found.kind == Kind::device || found.kind == Kind::managed;
}

[[noreturn]] void refuse_pointer(const Context& context, const void* pointer) {
  const std::string start = fmt::format("the buffer at {} is given as device memory, but ", pointer);
  if (accelerator::Device::all(context).front().info().index != accelerator::host_device) {
    throw Error(Code::invalid_argument, start + "is host memory");
  }
  throw accelerator::absence(context, Code::invalid_argument, start + "no GPU is in use");
}

}  // namespace

int device_of(const Context& context, std::span<const std::byte> bytes) {
  const accelerator::Allocation first = accelerator::locate(context, bytes.data());
  if (!is_on_device(first)) {
    refuse_pointer(context, bytes.data());
  }
  // Memory that an application has mapped in pieces, as PyTorch can, may show as several allocations.
  for (auto piece = first; piece.base != nullptr;) {
    const std::byte* const end = static_cast<std::byte*>(piece.base) + piece.size;
    if (end >= bytes.data() + bytes.size()) {
      break;
    }
    piece = accelerator::locate(context, end);
    if (!is_on_device(piece) || piece.device != first.device) {
      throw Error(Code::invalid_argument,
                  fmt::format("the device buffer is given as {} bytes, but its allocation ends after {}", bytes.size(),
                              end - bytes.data()));
    }
  }
  return first.device;
}

std::vector<std::int64_t> widened(std::span<const std::byte> ids, std::size_t width) {
  std::vector<std::int64_t> wide(ids.size() / width);
  if (width == sizeof(std::int64_t)) {
    sdk::copy_bytes(ids, std::as_writable_bytes(std::span(wide)));
    return wide;
  }
  for (std::size_t i = 0; i < wide.size(); ++i) {
    std::int32_t id = 0;
    std::memcpy(&id, &ids[i * sizeof id], sizeof id);
    wide[i] = id;
  }
  return wide;
}

std::vector<std::int64_t> read_ids(const Context& context, const IdBuffer& ids, void* stream) {
  if (!ids.is_on_device() || ids.size() == 0) {
    return widened(ids.bytes(), ids.width());
  }
  const auto borrowed = accelerator::Device(context, device_of(context, ids.bytes())).borrow_stream(stream);
  refuse_capture(borrowed);
  std::vector<std::byte> copy(ids.bytes().size());
  borrowed.copy(copy.data(), ids.bytes().data(), copy.size());
  borrowed.wait();
  return widened(copy, ids.width());
}

void fill_on_host(const Context& context, const Buffer& out, void* stream,
                  const std::function<void(std::span<std::byte>)>& fill) {
  const std::span<std::byte> bytes = out.bytes();
  if (!out.is_on_device() || bytes.empty()) {
    fill(bytes);
    return;
  }
  const auto borrowed = accelerator::Device(context, device_of(context, bytes)).borrow_stream(stream);
  refuse_capture(borrowed);
  const auto copy = std::make_unique_for_overwrite<std::byte[]>(bytes.size());
  fill({copy.get(), bytes.size()});
  borrowed.copy(bytes.data(), copy.get(), bytes.size());
  borrowed.wait();
}

void refuse_capture(const accelerator::Stream& stream) {
  if (stream.is_capturing()) {
    throw Error(Code::invalid_argument,
                "gather waits for its stream, so it cannot be captured in a graph; use enqueue");
  }
}

}  // namespace tenon::table
