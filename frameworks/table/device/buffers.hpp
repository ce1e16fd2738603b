// The caller's device memory: where it is, and whether it is what it is said to be.
#pragma once

#include <functional>

#include <tenon/table/buffer.hpp>
#include <tenon/table/id_buffer.hpp>

namespace tenon::table {

/// Throws `Code::invalid_argument` unless all of `bytes`, which is not empty, is in one device's memory.
int device_of(const Context& context, std::span<const std::byte> bytes);

/// Ids of `width` bytes each, in host memory.
std::vector<std::int64_t> widened(std::span<const std::byte> ids, std::size_t width);

/// For ids on a device, this waits for the work that is in `stream`.
std::vector<std::int64_t> read_ids(const Context& context, const IdBuffer& ids, void* stream);

/// Calls `fill` with `out`. If that is on a device, it gets host memory, which is then copied there on `stream`.
void fill_on_host(const Context& context, const Buffer& out, void* stream,
                  const std::function<void(std::span<std::byte>)>& fill);

/// For a call that waits for the stream.
void refuse_capture(const accelerator::Stream& stream);

}  // namespace tenon::table
