// Seek points for a codec whose stream is literals, and copies of earlier bytes.
#pragma once

#include <algorithm>

#include <tenon/codec/component.hpp>

namespace tenon::codec {

/// Takes the stream's steps in order. A copy is traced back to the literals that it repeats.
class SeekPoints {
 public:
  SeekPoints(std::size_t stored_size, std::size_t decoded_size)
      : stored_size_(stored_size), decoded_size_(decoded_size) {}

  /// Both return false once there is no point in going on.
  [[nodiscard]] bool literal(std::uint64_t stored, std::uint64_t size) {
    if (stored > stored_size_ || size > stored_size_ - stored || size > decoded_size_ - decoded_) {
      return false;
    }
    if (size != 0) {
      points_.push_back({static_cast<std::uint32_t>(decoded_), static_cast<std::uint32_t>(stored)});
    }
    decoded_ += size;
    return points_.size() < decoded_size_ / least_average + spare_points;
  }

  [[nodiscard]] bool copy(std::uint64_t distance, std::uint64_t size) {
    bool goes_on = distance != 0 && distance <= decoded_;
    while (goes_on && size != 0) {
      const std::uint64_t from = decoded_ - distance;
      const auto next = std::ranges::upper_bound(points_, from, {}, &SeekPoint::decoded);
      const SeekPoint point = *std::prev(next);
      const std::uint64_t some = std::min(size, (next == points_.end() ? decoded_ : next->decoded) - from);
      goes_on = literal(point.stored + (from - point.decoded), some);
      size -= some;
    }
    return goes_on;
  }

  /// Empty unless the steps have made up all the decoded bytes.
  std::vector<SeekPoint> finish() { return decoded_ == decoded_size_ ? std::move(points_) : std::vector<SeekPoint>(); }

 private:
  static constexpr std::size_t least_average = 32;
  static constexpr std::size_t spare_points = 4096;

  std::uint64_t stored_size_;
  std::uint64_t decoded_size_;
  std::uint64_t decoded_ = 0;
  std::vector<SeekPoint> points_;
};

}  // namespace tenon::codec
