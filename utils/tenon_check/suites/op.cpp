// The contract of `op` components.
#include <cmath>
#include <numeric>

#include <tenon/op/component.hpp>

#include "utils/tenon_check/check.hpp"

namespace tenon::check {
namespace {

using op::Number;

template <class T>
std::byte* bytes_of(std::vector<T>& numbers) {
  return reinterpret_cast<std::byte*>(numbers.data());
}

/// `count` times `value`, through `type` and back. Nothing if it does not fit.
std::optional<std::vector<double>> through(const op::Component& component, Number type, double value,
                                           std::size_t count) {
  std::vector<double> values(count, value);
  std::vector<std::byte> stored(count * op::size_of(type) + 1);
  return component.convert(Number::float64, bytes_of(values), type, &stored[1], count) &&
                 component.convert(type, &stored[1], Number::float64, bytes_of(values), count)
             ? std::optional(values)
             : std::nullopt;
}

void rounds(Run& run) {
  struct Sample {
    Number type;
    double value;
    std::optional<double> result;
  };
  const Context context = run.context();
  for (const Sample& sample : std::initializer_list<Sample>{{Number::float16, 2049, 2048},
                                                            {Number::float16, 2051, 2052},
                                                            {Number::float16, 65520, INFINITY},
                                                            {Number::float16, 0x1.8p-24, 0x1p-23},
                                                            {Number::bfloat16, -259, -260},
                                                            {Number::float8_e4m3fn, 464, 448},
                                                            {Number::float8_e4m3fnuz, 0x1p-10, 0x1p-10},
                                                            {Number::float8_e5m2, -9, -8},
                                                            {Number::float8_e5m2fnuz, 11, 12},
                                                            {Number::float8_e8m0fnu, 5, 4},
                                                            {Number::float32, 0x1p24 + 1, 0x1p24},
                                                            {Number::int8, -128.9, -128},
                                                            {Number::int8, 128, {}},
                                                            {Number::uint32, -1, {}},
                                                            {Number::int64, 0x1p63, {}},
                                                            {Number::uint64, 0x1p63, 0x1p63},
                                                            {Number::int16, NAN, {}},
                                                            {Number::boolean, 2, {}}}) {
    for (const std::size_t count : {1U, 77U}) {
      const auto result = through(context.select<op::Component>(), sample.type, sample.value, count);
      require(result.has_value() == sample.result.has_value() &&
                  (!result || result == std::vector(count, sample.result.value_or(0))),
              "it converts " + std::to_string(sample.value) + " wrongly to type " +
                  std::to_string(static_cast<int>(sample.type)));
    }
  }
}

template <class T>
void pools_in(const op::Component& component, Number type) {
  std::vector<T> row(77);
  std::iota(row.begin(), row.end(), 0);
  std::vector<T> sums(row.size() + 1, 10);
  std::vector<T> maxima = sums;
  std::vector<T> stored = row;
  require(!op::is_narrow_float(type) ||
              component.convert(Number::float32, bytes_of(row), type, bytes_of(stored), row.size()),
          "small numbers do not fit");
  // The last is a later bag's.
  const std::array<const std::byte*, 3> rows{bytes_of(stored), bytes_of(stored), bytes_of(sums)};
  const std::array weights{2.0, -1.5};
  component.add({type, row.size(), rows, 2, weights.data()}, bytes_of(sums));
  component.keep_larger({type, row.size(), rows, 2}, bytes_of(maxima));
  row.push_back(0);  // Nothing is written past the end.
  for (std::size_t i = 0; i < row.size(); ++i) {
    require(sums[i] == 10 + row[i] / 2 && maxima[i] == std::max<T>(row[i], 10), "a sum or a maximum is wrong");
  }
}

void pools(Run& run) {
  const Context context = run.context();
  pools_in<float>(context.select<op::Component>(), Number::float32);
  pools_in<double>(context.select<op::Component>(), Number::float64);
  pools_in<float>(context.select<op::Component>(), Number::bfloat16);
}

void scales(Run& run) {
  const std::vector<float> factors{2, 3, 4};
  std::vector<float> numbers(78, 1);
  run.context().select<op::Component>().scale(bytes_of(numbers), 77, factors.data(), 33);
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    require(numbers[i] == (i == 77 ? 1 : factors[i / 33]), "a number has not its block's factor");
  }
}

void works_on_threads_and_in_a_child(Run& run) {
  const Context context = run.context();
  const auto pool = [&] { pools_in<float>(context.select<op::Component>(), Number::float32); };
  on_threads(4, [&](Random&) { pool(); });
  in_forked_child(pool);
}

constexpr std::array checks{Check{"rounds to the nearest, and finds what does not fit", rounds},
                            Check{"adds, and keeps the larger", pools}, Check{"scales blocks", scales},
                            Check{"works on threads and in a forked child", works_on_threads_and_in_a_child}};

}  // namespace

Suite op_suite() { return checks; }

}  // namespace tenon::check
