#include "frameworks/table/numbers/pool.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include <fmt/core.h>

#include <tenon/sdk/batch_checks.hpp>
#include <tenon/sdk/converter.hpp>
#include <tenon/sdk/copiers.hpp>
#include <tenon/sdk/row_copy.hpp>
#include <tenon/sdk/text.hpp>

#include "frameworks/table/columns/array.hpp"
#include "frameworks/table/numbers/fill.hpp"

namespace tenon::table {
namespace {

using op::Number;

template <class T>
constexpr T lowest_of = -std::numeric_limits<T>::infinity();

[[noreturn]] void refuse_argument(const std::string& cause) { throw Error(Code::invalid_argument, cause); }

void check_offsets(std::span<const std::int64_t> offsets, std::size_t ids) {
  if (offsets.empty() || offsets.front() != 0 || offsets.back() != static_cast<std::int64_t>(ids)) {
    refuse_argument(fmt::format(
        "the offsets must start at 0 and end at the number of ids, {}, so there is one more than there are bags", ids));
  }
  if (const auto fall = std::ranges::adjacent_find(offsets, std::greater()); fall != offsets.end()) {
    refuse_argument(
        fmt::format("the offsets fall from {} to {}, at position {}", fall[0], fall[1], fall - offsets.begin() + 1));
  }
}

std::vector<double> weights_of(const Context& context, const PoolOptions& options, std::size_t ids) {
  if (!options.weights) {
    return {};
  }
  if (options.mode != Pooling::sum) {
    refuse_argument("weights go only with the mode sum");
  }
  if (options.weights->size() != ids) {
    refuse_argument(
        fmt::format("there are {}, but {}", sdk::counted(ids, "id"), sdk::counted(options.weights->size(), "weight")));
  }
  std::vector<double> weights(ids);
  (void)Converter(context, options.weights->dtype(), "float64")
      .convert(options.weights->bytes().data(), reinterpret_cast<std::byte*>(weights.data()), ids);
  return weights;
}

/// One thread adds up a bag's rows in their order, so the result does not depend on how the work is shared. A bag's
/// first row clears its result, so rows that come again after a fault are not counted twice.
struct Bags {
  void operator()(std::size_t first, io::Sink::Rows rows, io::Sink::Scratch /*scratch*/) const {
    for (const std::byte* const row : rows.first(std::min<std::size_t>(rows.size(), 32))) {
      io::prefetch_row(row, std::min(width * op::size_of(type), 4 * io::cache_line));
    }
    for (auto next_bag = std::ranges::upper_bound(offsets, static_cast<std::int64_t>(first)); !rows.empty();) {
      while (*next_bag == static_cast<std::int64_t>(first)) {
        ++next_bag;
      }
      std::byte* const result = result_of(static_cast<std::size_t>(next_bag - offsets.begin()) - 1);
      const bool starts = next_bag[-1] == static_cast<std::int64_t>(first);
      const op::Bag bag{type, width, rows, std::min(static_cast<std::size_t>(*next_bag) - first, rows.size()),
                        weights.empty() ? nullptr : &weights[first]};
      if (mode == Pooling::max) {
        repeat(lowest, {result, starts ? row_bytes : 0});
        op->keep_larger(bag, result);
      } else {
        std::memset(result, 0, starts ? row_bytes : 0);
        op->add(bag, result);
      }
      first += bag.count;
      rows = rows.subspan(bag.count);
    }
  }

  template <class T>
  void finish() const {
    for (std::size_t bag = 0; bag + 1 < offsets.size(); ++bag) {
      const std::int64_t count = offsets[bag + 1] - offsets[bag];
      if (count == 0) {
        std::memset(result_of(bag), 0, row_bytes);
      } else if (mode == Pooling::mean) {
        for (T& sum : std::span(reinterpret_cast<T*>(result_of(bag)), width)) {
          sum /= static_cast<T>(count);
        }
      }
    }
  }

  [[nodiscard]] std::byte* result_of(std::size_t bag) const { return results + bag * row_bytes; }

  const op::Component* op;
  Pooling mode;
  Number type;  ///< Of the rows.
  std::size_t width;
  std::span<const std::int64_t> offsets;
  std::span<const double> weights;
  std::byte* results;
  std::span<const std::byte> lowest = type == Number::float64 ? std::as_bytes(std::span(&lowest_of<double>, 1))
                                                              : std::as_bytes(std::span(&lowest_of<float>, 1));
  std::size_t row_bytes = width * lowest.size();  ///< Of a result.
};

}  // namespace

DType pooled_dtype(const DType& stored) {
  const std::optional<Number> type = number_of(stored);
  if (!type) {
    refuse_argument(
        fmt::format("rows of {} cannot be pooled: only integers and floats can", sdk::printable(stored.name())));
  }
  return *type == Number::float64 || (op::is_integer(*type) && stored.size() >= 4) ? "float64" : "float32";
}

void pool(const Context& context, const OpenMember& member, std::span<const std::int64_t> ids,
          std::span<const std::int64_t> given_offsets, std::span<std::byte> out, const PoolOptions& options) {
  const std::vector offsets(given_offsets.begin(), given_offsets.end());  // Another thread may change the caller's.
  check_offsets(offsets, ids.size());
  const std::vector<double> weights = weights_of(context, options, ids.size());
  const DType usual = pooled_dtype(member.dtype());
  const DType result = options.dtype.value_or(usual);
  const bool gives_integers = op::is_integer(number_of(result).value_or(Number::float32));
  const DType sums = gives_integers || result.name() == "float64" ? "float64" : usual;
  const Converter to_result(context, sums, result);
  const std::size_t width = member.row_bytes() / member.dtype().size();
  const std::size_t count = offsets.size() - 1;
  io::check_output(member.name(), width * result.size(), count, out.size());
  // Narrow floats are widened as they are added. Other rows are converted first.
  const DType& own = member.dtype();
  const bool widens = sums.size() == sizeof(float) && op::is_narrow_float(number_of(own).value_or(Number::float32)) &&
                      !own.descr().starts_with('>');
  const DType& taken = widens ? own : sums;
  const RowBatch batch(member.name(), member.rows(), width * taken.size(), ids);
  if (out.empty()) {
    return;
  }
  const bool is_in_place = sums == result && reinterpret_cast<std::uintptr_t>(out.data()) % sums.size() == 0;
  const Memory results = is_in_place ? Memory(out) : Memory(count, width * sums.size());
  const Bags bags{&context.select<op::Component>(),
                  options.mode,
                  number_of(taken).value_or(Number::float32),
                  width,
                  offsets,
                  weights,
                  results.bytes().data()};
  const std::size_t row_cost = batch.row_bytes() / 4;  // A row is only read, and nothing is written for it.
  member.give_as(context, taken, batch, {std::cref(bags), &context.state<io::Copiers>(), row_cost, 0, offsets});
  if (sums.size() == sizeof(float)) {
    bags.finish<float>();
  } else {
    bags.finish<double>();
  }
  const auto is_inexact = [](double it) { return std::abs(it) >= 0x1p53; };
  if (gives_integers && std::ranges::any_of(results.as<double>(), is_inexact)) {
    refuse_argument("a result is 2^53 or more, which float64 cannot give exactly as an integer");
  }
  for (std::size_t bag = 0; !is_in_place && bag < count; ++bag) {
    if (!to_result.convert(bags.result_of(bag), &out[bag * width * result.size()], width)) {
      to_result.refuse(fmt::format("bag {}", bag), bags.result_of(bag), width);
    }
  }
}

}  // namespace tenon::table
