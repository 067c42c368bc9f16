#include "sightkit/distance/selection.h"

namespace sightkit {

// Short lists are sorted by counting, for each distance, those below it: whole registers at a time,
// and with no branch to mispredict.
void sort_nearest(std::span<Neighbor> rows, Index k) {
  constexpr Index kLongest = 16 * simd::kBytes / 4, kDoubles = simd::kLanes<double>;
  const Index count = std::ssize(rows);
  if (count > kLongest) {
    std::nth_element(rows.begin(), rows.begin() + std::min(k, count - 1), rows.end());
    return std::sort(rows.begin(), rows.begin() + std::min(k, count));
  }
  double distances[kLongest + kDoubles];
  Index ranks[kLongest + kDoubles];
  Neighbor sorted[kLongest];
  for (Index i = 0; i < count; ++i) distances[i] = rows[i].distance;
  std::fill_n(distances + count, kDoubles, 0);
  for (Index i = 0; i < count; i += kDoubles) {
    const simd::Doubles own = simd::load(distances + i);
    simd::Longs below{};
    for (Index j = 0; j < count; ++j) below -= distances[j] < own;
    simd::store(ranks + i, below);
  }
  // Equal distances have one rank, and are then put in the order of their ids.
  std::uint16_t ties[kLongest] = {};
  for (Index i = 0; i < count; ++i) {
    Index at = ranks[i] + ties[ranks[i]]++;
    for (; at > ranks[i] && sorted[at - 1].id > rows[i].id; --at) sorted[at] = sorted[at - 1];
    sorted[at] = rows[i];
  }
  std::copy_n(sorted, count, rows.begin());
}

Selection::Selection(Index count)
    : rows_(count),
      rounded_(Array<float>::Constant(round_up(count, simd::kLanes<float>), kInfinity<float>)) {}

std::span<const Neighbor> Selection::nearest(const double* distances,
                                             std::span<const std::uint8_t> removed, Index k) {
  const Index count = std::ssize(rows_);
  // Rounding keeps the order, and so can tell which rows need no sorting.
  float* rounded = rounded_.data();
  for (Index i = 0; i < count; ++i)
    rounded[i] = float(distances[i] > -FLT_MAX ? distances[i]
                       : distances[i] < 0      ? -FLT_MAX
                                               : DBL_MAX);
  for (std::size_t i = 0; i < removed.size(); ++i)
    rounded[i] = removed[i] ? kInfinity<float> : rounded[i];
  const simd::Floats cut = simd::broadcast(upper_quantile(rounded, count, k));
  Index kept = 0;
  for (Index first = 0; first < count; first += simd::kLanes<float>) {
    const auto keep = [&](int lane) SIGHTKIT_INLINE {
      const Index id = first + lane;
      if (id < count && (removed.empty() || !removed[id]))
        rows_[kept++] = Neighbor::of(distances[id], id);
    };
    simd::for_each_bit(simd::bits_at_most(simd::load(rounded + first), cut), keep);
  }
  sort_nearest(std::span(rows_).first(kept), k);
  return std::span(rows_).first(std::min(kept, k));
}

}  // namespace sightkit
