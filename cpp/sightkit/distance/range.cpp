#include "sightkit/distance/range.h"

#include <cmath>

#include "sightkit/parallel/pool.h"
#include "sightkit/simd/vector.h"

namespace sightkit {
namespace {

// Writes the minimum, the maximum, and zero times every value, which is NaN unless all are finite.
template <class T>
void scan(const T* values, Index count, double* out) {
  const auto fold = [](auto& low, auto& high, auto& zero, auto value) {
    low = simd::min(low, value);
    high = simd::max(high, value);
    zero += (value - value);
  };
  auto lows = simd::broadcast(values[0]), highs = lows, zeros = decltype(lows){};
  Index i = 0;
  for (; i + simd::kLanes<T> <= count; i += simd::kLanes<T>) {
    fold(lows, highs, zeros, simd::load(values + i));
  }
  T low = simd::reduce(lows, simd::min), high = simd::reduce(highs, simd::max);
  T zero = simd::reduce(zeros, simd::add);
  for (; i < count; ++i) fold(low, high, zero, values[i]);
  out[0] = low, out[1] = high, out[2] = zero;
}

}  // namespace

ValueRange value_range(const Rows& rows) {
  const Index count = rows.count() * rows.width(), chunk = 4 * chunk_for(1);
  if (count == 0) return {0, 0};
  Matrix<double> parts(divide_up(count, chunk), 3);
  parallel_chunks(count, chunk, [&](Index begin, Index end) {
    with_type(rows.element(), [&]<class T>(T) {
      scan(static_cast<const T*>(rows[0]) + begin, end - begin, &parts(begin / chunk, 0));
    });
  });
  const double poison = parts.col(2).sum();
  return {parts.col(0).minCoeff() + poison, parts.col(1).maxCoeff() + poison};
}

double variance(const Rows& rows) {
  const Index count = rows.count() * rows.width(), chunk = chunk_for(16);
  if (count == 0) return 0;
  Array<double> sizes(divide_up(count, chunk)), means(sizes.size()), squares(sizes.size());
  parallel_chunks(count, 32 * chunk, [&](Index first, Index last) {
    Array<double> values;
    for (Index begin = first; begin < last; begin += chunk) {
      const Index part = begin / chunk, size = std::min(chunk, last - begin);
      with_type(rows.element(), [&]<class T>(T) {
        values = as_array(static_cast<const T*>(rows[0]) + begin, size).template cast<double>();
      });
      sizes[part] = double(size);
      means[part] = values.mean();
      squares[part] = (values - means[part]).square().sum();
    }
  });
  const double mean = (sizes * means).sum() / double(count);
  return (squares + sizes * (means - mean).square()).sum() / double(count);
}

bool needs_float64(const Rows& rows) {
  if (rows.element() != Element::float32) return rows.element() == Element::float64;
  const auto [low, high] = value_range(rows);
  const double largest = std::max(-low, high);
  return largest > kSafeInFloat32 || (largest > 0 && largest < 1 / kSafeInFloat32);
}

}  // namespace sightkit
