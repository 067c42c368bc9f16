#include "sightkit/parts/reach.h"

#include <vector>

#include "sightkit/simd/vector.h"

namespace sightkit {
namespace {

// out[i] = the largest rows[k][i] - costs[k]. Nothing is read or written past `count`.
template <class Real>
void best_of_rows(const Real* const* rows, const Real* costs, Index choices, Index count,
                  Real* out) {
  const auto run = [&]<class V>(Index i, V best) SIGHTKIT_INLINE {
    V other = best;  // Two chains hide the latency of a maximum.
    Index k = 0;
    for (; k + 1 < choices; k += 2) {
      best = simd::max(best, simd::load_as<V>(rows[k] + i) - costs[k]);
      other = simd::max(other, simd::load_as<V>(rows[k + 1] + i) - costs[k + 1]);
    }
    if (k < choices) best = simd::max(best, simd::load_as<V>(rows[k] + i) - costs[k]);
    return simd::max(best, other);
  };
  constexpr Index kLanes = simd::kLanes<Real>;
  if (count < kLanes) {
    for (Index i = 0; i < count; ++i) out[i] = run(i, -kInfinity<Real>);
    return;
  }
  for (Index i = 0; i < count; i += kLanes) {
    const Index at = std::min(i, count - kLanes);
    simd::store(out + at, run(at, simd::broadcast(-kInfinity<Real>)));
  }
}

}  // namespace

template <class Real>
void best_within_reach(const ScoreMap<Real>& scores, const Spring& spring, const Anchor& anchor,
                       Index reach, const ScoreMap<Real>& best) {
  constexpr Index kLanes = simd::kLanes<Real>;
  const Index moves = 2 * reach + 1, stride = anchor.stride;
  // The line holds the best of each column from `left` on, and -infinity outside the map.
  const Index left = anchor.x - reach, length = round_up(stride * best.columns + moves, 2 * kLanes);
  const Index first = std::max<Index>(left, 0), end = std::min(left + length, scores.columns);
  Array<Real> line = Array<Real>::Constant(length, -kInfinity<Real>), halves(length);
  std::vector<Real> costs_x(moves), costs_y(moves);
  std::vector<const Real*> shifted(moves), rows(moves);
  for (Index k = 0; k < moves; ++k) {
    costs_x[k] = Real(spring.cost_x(k - reach));
    costs_y[k] = Real(spring.cost_y(k - reach));
    shifted[k] = stride == 1 ? &line[k] : &halves[k % 2 * length / 2 + k / 2];
  }
  for (Index y = 0; y < best.rows; ++y) {
    const Index top = stride * y + anchor.y - reach;
    const Index skipped = std::clamp<Index>(-top, 0, moves);
    const Index choices = std::max<Index>(std::min(moves, scores.rows - top) - skipped, 0);
    if (first < end) {
      for (Index k = 0; k < choices; ++k) rows[k] = &scores(top + skipped + k, first);
      best_of_rows(rows.data(), costs_y.data() + skipped, choices, end - first,
                   &line[first - left]);
    }
    for (Index x = 0; stride == 2 && x < length / 2; x += kLanes) {
      const auto a = simd::load(&line[2 * x]), b = simd::load(&line[2 * x + kLanes]);
      simd::store(&halves[x], simd::every_second<0>(a, b));
      simd::store(&halves[length / 2 + x], simd::every_second<1>(a, b));
    }
    best_of_rows(shifted.data(), costs_x.data(), moves, best.columns, best.row(y));
  }
}

template void best_within_reach(const ScoreMap<float>&, const Spring&, const Anchor&, Index,
                                const ScoreMap<float>&);
template void best_within_reach(const ScoreMap<double>&, const Spring&, const Anchor&, Index,
                                const ScoreMap<double>&);

}  // namespace sightkit
