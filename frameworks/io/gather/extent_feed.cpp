#include "frameworks/io/gather/extent_feed.hpp"

#include <utility>

#include <tenon/sdk/wait.hpp>

namespace tenon::io {

std::optional<Transfer> ExtentFeed::next() {
  sdk::interruption_point();
  if (!waiting_) {
    waiting_ = planner_.next();
  }
  if (!waiting_) {
    return std::nullopt;
  }
  const Extent extent = *waiting_;
  Transfer transfer{.offset = extent.offset, .data = extent.target, .size = extent.size, .padding = extent.padding};
  if (extent.target != nullptr) {
    transfer.tag = straight;
  } else if (const auto place = find_room(extent.size)) {
    transfer.data = &scratch_[*place];
    transfer.tag = retired_ + pending_.size();
    pending_.push_back({.extent = extent, .place = *place, .is_done = false});
  } else {
    return std::nullopt;
  }
  waiting_.reset();
  ++reads_;
  bytes_ += extent.size;
  return transfer;
}

void ExtentFeed::done(std::size_t tag) {
  if (tag == straight) {
    return;
  }
  PendingRead& read = pending_[tag - retired_];
  Planner::deliver(read.extent, &scratch_[read.place]);
  read.is_done = true;
  for (; !pending_.empty() && pending_.front().is_done; ++retired_) {
    pending_.pop_front();
  }
}

std::optional<std::size_t> ExtentFeed::find_room(std::size_t size) const {
  if (pending_.empty()) {
    return 0;
  }
  const std::size_t oldest = pending_.front().place;
  const std::size_t end = pending_.back().place + pending_.back().extent.size;
  const bool wrapped = end <= oldest;
  if (end + size <= (wrapped ? oldest : scratch_.size())) {
    return end;
  }
  return !wrapped && size <= oldest ? std::optional<std::size_t>(0) : std::nullopt;
}

}  // namespace tenon::io
