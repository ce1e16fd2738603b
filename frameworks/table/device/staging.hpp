// Gathering into device memory on the caller's thread, from any kind of source.
#pragma once

#include <tenon/sdk/idle_pool.hpp>
#include <tenon/table/buffer.hpp>

#include "frameworks/table/device/row_feed.hpp"

namespace tenon::table {

/// Pinning is slow, so the buffers are kept: one for each gather that has run at the same time.
class Staging {
 public:
  Staging(accelerator::Device device, StagingSizes sizes) : device_(std::move(device)), sizes_(sizes) {}

  /// The batch is not empty, and its targets are on the device. When this returns or throws, the device is no longer
  /// writing to them.
  void gather(const OpenMember& member, const RowBatch& batch, const accelerator::Stream& stream);

 private:
  accelerator::Device device_;
  StagingSizes sizes_;
  sdk::IdlePool<accelerator::Memory> buffers_;
};

/// The time counts as the device's.
void wait_for(const accelerator::Event& event);

/// After an error, which is the one to report.
void drain(const accelerator::Stream& stream) noexcept;

}  // namespace tenon::table
