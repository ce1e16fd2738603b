#include "frameworks/table/epochs/read_ahead.hpp"

#include <algorithm>

#include "frameworks/table/columns/take.hpp"
#include "frameworks/table/internals.hpp"
#include "frameworks/table/params.hpp"

namespace tenon::table {

ReadAhead::ReadAhead(Dataset dataset, const SamplerState& state, const SamplerOptions& options, std::size_t prefetch)
    : dataset_(std::move(dataset)),
      state_(state),
      order_(state, options),
      prefetch_(prefetch),
      window_bytes_(Internals::context_of(dataset_).get(Component::framework_name, params::window)),
      no_store_(Internals::context_of(dataset_), {}),
      requests_(Internals::context_of(dataset_)) {}

ReadAhead::~ReadAhead() {
  std::for_each(windows_.rbegin(), windows_.rend(), [](const Window& it) { it.request.cancel(); });
}

std::uint64_t ReadAhead::window_end() const {
  if (state_.shuffle == Shuffle::rows || window_size_ == 0) {
    return order_.step_end(planned_);
  }
  const std::uint64_t end = planned_ + std::min(window_size_, state_.rows - planned_);
  const std::uint64_t aligned = end / Order::round * Order::round;
  return end != state_.rows && aligned > planned_ ? aligned : end;
}

bool ReadAhead::start_window() {
  const std::uint64_t end = window_end();
  if (end == planned_) {
    return false;
  }
  Window& window = windows_.emplace_back(Window{std::exchange(planned_, end), end});
  window.request =
      requests_.start(Internals::context_of(dataset_), [this, &window, is_batch = state_.shuffle == Shuffle::rows] {
        if (is_batch) {
          window.rows = dataset_.gather(order_.batch(window.begin));
        } else {
          gather_window(window);
        }
      });
  return true;
}

void ReadAhead::gather_window(Window& window) const {
  // The last step may start early, so the search starts one step before.
  const std::uint64_t steps = (window.begin - origin_) / order_.step_size();
  std::uint64_t step = origin_ + (steps == 0 ? 0 : steps - 1) * order_.step_size();
  for (; step < window.end && order_.step_end(step) != step; step = order_.step_end(step)) {
    for (const std::uint64_t position : order_.share(step)) {
      if (position >= window.begin && position < window.end) {
        window.ids.push_back(order_.row_at(position));
      }
    }
  }
  std::ranges::sort(window.ids);
  window.rows = dataset_.gather(window.ids);
  window.view = view_of(dataset_.type(), Internals::rows_of(window.rows));
}

// A few rows may be far smaller than the rest, so only the size of the files allows a great leap.
double ReadAhead::most_growth(const Window& last) const {
  constexpr double safe = 16;
  constexpr double most = 128;
  const double usual_bytes = static_cast<double>(Internals::file_bytes_of(dataset_)) /
                             static_cast<double>(state_.rows) * static_cast<double>(last.ids.size());
  return usual_bytes < 1 ? safe : std::clamp(static_cast<double>(window_bytes_) / usual_bytes, safe, most);
}

Batch ReadAhead::take_from_windows(std::uint64_t end) {
  constexpr std::uint64_t bytes_per_id = 128;  // What planning takes.
  for (std::size_t i = 0; i == 0 || windows_[i - 1].end < end; ++i) {
    if (i == windows_.size()) {
      start_window();
    }
    const Window& window = windows_[i];
    window.request.wait();
    const auto size = static_cast<double>(window.end - window.begin);
    const auto bytes = static_cast<double>(window.rows.bytes() + (window.ids.size() + 1) * bytes_per_id);
    const double fitting = size * std::min<double>(static_cast<double>(window_bytes_) / bytes, most_growth(window));
    window_size_ =
        std::max(static_cast<std::uint64_t>(std::min(fitting, static_cast<double>(state_.rows))), order_.step_size());
  }
  std::vector<ArraySlice> slices;
  for (auto window = windows_.begin(); const std::uint64_t position : order_.share(state_.position)) {
    while (window->end <= position) {
      ++window;
    }
    const auto found = std::ranges::lower_bound(window->ids, order_.row_at(position));
    append(slices, {window->view.get(), static_cast<std::uint64_t>(found - window->ids.begin()), 1});
  }
  Plan plan(no_store_);
  Array rows;
  take(plan, dataset_.type(), std::move(slices), rows);
  plan.run();
  return Internals::batch_of(Internals::type_of(windows_.front().rows), std::move(rows));
}

Batch ReadAhead::next() {
  const auto keep_in_flight = [this] {
    while (windows_.size() <= prefetch_ && start_window()) {
    }
  };
  const std::uint64_t end = order_.step_end(state_.position);
  Batch batch;
  if (state_.shuffle == Shuffle::rows) {
    keep_in_flight();
    windows_.front().request.wait();
    batch = windows_.front().rows;
    windows_.pop_front();
  } else {
    batch = take_from_windows(end);
    while (!windows_.empty() && windows_.front().end <= end) {
      windows_.pop_front();
    }
    keep_in_flight();
  }
  state_.position = end;
  return batch;
}

}  // namespace tenon::table
