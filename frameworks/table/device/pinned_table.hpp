// A table that one GPU reads by itself.
#pragma once

#include <tenon/accelerator/kernel.hpp>

#include "frameworks/table/device/host_rows.hpp"
#include "frameworks/table/device/stream_work.hpp"

namespace tenon::table {

class PinnedTable {
 public:
  /// Registers `rows`, which are loaded, and copies the `hot` ones to the device.
  PinnedTable(const Context& context, const accelerator::Device& device, const OpenMember& member, HostRows rows,
              std::vector<std::int64_t> hot);

  /// `ids` and `out` are on the device.
  void enqueue(StreamWork& work, std::span<const std::byte> ids, std::size_t width, std::byte* out) const;
  /// Runs both ways through the kernel on a sample. Throws unless they give the rows that the host reads.
  void prove(const accelerator::Device& device, const OpenMember& member, const Log& log) const;
  /// An id that the kernel has found to be out of range, or 0. It is given once.
  [[nodiscard]] std::int64_t take_bad_id() const;
  [[nodiscard]] const HostRows& rows() const { return rows_; }

 private:
  void keep_hot(const accelerator::Device& device, const OpenMember& member, std::vector<std::int64_t> hot);
  void launch(StreamWork& work, accelerator::kernel::Job job, bool sorts) const;
  accelerator::kernel::Sort place_sort(std::byte* scratch, std::size_t count, std::uint32_t buckets) const;

  HostRows rows_;
  std::vector<accelerator::Memory> memory_;  // After the rows, so that it is unregistered before they are unmapped.
  accelerator::kernel::Table table_{};
  std::vector<std::int64_t> sample_;
  std::uint64_t bus_threads_;
};

}  // namespace tenon::table
