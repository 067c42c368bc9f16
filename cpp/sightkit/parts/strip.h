// The distance transform of a strip: as many lines as a register has lanes, side by side.
//
// Envelopes do not vectorise, since each lane needs its own stack. But the best place never moves
// back as the output moves on. So a tile of evenly spaced outputs tries every place, and the
// outputs between two of those try only the places between their answers, in any lane; and so on
// down. That is quick while the lanes roughly agree. A strip that has used up a fixed number of
// tries for each place is done by envelopes instead, which keeps the time linear.
//
// If the scores vary too little to pay for more than a short move, every such move is tried.
#pragma once

#include "sightkit/parts/envelope.h"
#include "sightkit/simd/vector.h"

namespace sightkit {

// What is told of each output's best place.
enum class Trace { nothing, place, tag };

// The cost of every move along an axis, infinite beyond the reach.
template <class Real>
class MoveCosts {
 public:
  explicit MoveCosts(const Axis& axis)
      : axis(axis), costs_(axis.places + axis.stride * (axis.outputs - 1)) {
    const Axis own = axis;
    const Index first = -own.rest(own.outputs - 1);
    for (Index i = 0; i < costs_.size(); ++i) {
      const double move = double(first + i), cost = (own.a * move + own.b) * move;
      costs_[i] = std::abs(move) <= double(own.reach) ? Real(cost) : kInfinity<Real>;
    }
  }

  // For each place, the cost of going there from output p's rest.
  const Real* from(Index p) const { return &costs_[axis.stride * (axis.outputs - 1 - p)]; }

  const Axis axis;

 private:
  Array<Real> costs_;
};

template <class Real, Trace kTrace>
struct Strip {
  using Reals = simd::Vector<Real>;
  using Tag = std::conditional_t<sizeof(Real) == 4, std::int32_t, std::int64_t>;
  using Tags = simd::Vector<Tag>;

  const MoveCosts<Real>& costs;
  const Reals* scores;  // For each place.
  const Tags* tags;     // Likewise, if they are traced. tag >> shift is the place.
  int shift;
  Reals* best;  // For each output.
  Tags* found;  // Likewise. It is that of the rest where the best is -infinity.
  Index tries_left = kTriesPerPlace * (costs.axis.places + costs.axis.outputs);

  void solve() {
    const Axis& axis = costs.axis;
    if (const Index radius = Index(longest_useful_move()); radius <= kShortMove) {
      for (Index p = 0; p < axis.outputs; p += kTile) {
        const Index last = std::min(p + kTile, axis.outputs) - 1;
        const Index low = resting_place(p) - radius, high = resting_place(last) + radius;
        if (axis.stride == 1 && last == p + kTile - 1 && axis.rest(p) >= radius &&
            axis.rest(last) + radius < axis.places) {
          try_moves(p, low, 2 * radius + 1);
        } else {
          try_places<kTraces>(p, last, 1, std::max<Index>(low, 0), std::min(high, axis.places - 1));
        }
      }
      return;
    }
    Index step = 1;
    while (step * (kTile + 1) <= axis.outputs) step *= kTile + 1;
    divide(0, axis.outputs, step, 0, axis.places - 1);
    for (int lane = 0; tries_left < 0 && lane < kLanes; ++lane) {
      best_by_envelope(
          axis, [&](Index q) { return scores[q][lane]; },
          [&](Index p, Index q) {
            const Real score = best[p][lane] = scores[q][lane] - costs.from(p)[q];
            if (score == -kInfinity<Real>) q = resting_place(p);
            found[p][lane] = kTrace == Trace::tag ? tags[q][lane] : Tag(q);
          });
    }
  }

 private:
  static constexpr int kLanes = simd::kLanes<Real>, kTile = simd::kRegisters / 4;
  static constexpr Index kTriesPerPlace = 8 * kLanes;  // These take about as long as envelopes.

  static constexpr bool kTraces = kTrace != Trace::nothing;
  static constexpr Index kShortMove = kTraces ? 16 : 28;

  // From the resting place.
  double longest_useful_move() const {
    const Axis& axis = costs.axis;
    Reals least = scores[0], most = least;
    for (Index q = axis.places % 2; q < axis.places; q += 2) {
      least = simd::min(least, simd::min(scores[q], scores[q + 1]));
      most = simd::max(most, simd::max(scores[q], scores[q + 1]));
    }
    const Reals ranges = least > -kInfinity<Real> ? most - least : simd::broadcast(kInfinity<Real>);
    const double range = simd::reduce(ranges, simd::max), b = std::abs(axis.b);
    constexpr double kRounding = 1.001;
    const double root = kRounding * (b + std::sqrt(b * b + 4 * axis.a * range)) / (2 * axis.a);
    return root < double(axis.reach) ? root : double(axis.reach);
  }

  Index resting_place(Index p) const {
    return std::clamp<Index>(costs.axis.rest(p), 0, costs.axis.places - 1);
  }

  SIGHTKIT_INLINE Tags tag_of(Index q) const {
    return kTrace == Trace::tag ? tags[q] : simd::broadcast(Tag(q));
  }

  // The outputs from `begin` to before `end` have their best places from `low` to `high`.
  void divide(Index begin, Index end, Index step, Index low, Index high) {
    if (begin >= end || tries_left < 0) return;
    if (step == 1) return try_places<kTraces>(begin, end - 1, 1, low, high);
    if (const Index count = (end - begin) / step) {
      try_places<true>(begin + step - 1, begin + count * step - 1, step, low, high);
    }
    for (Index p = begin + step - 1; p < end; begin = p + 1, p += step) {
      const Index most = simd::reduce(found[p], simd::max) >> shift;
      // Rounding can put the answers of two outputs in the wrong order.
      divide(begin, p, step / (kTile + 1), std::min(low, most), std::max(low, most));
      low = simd::reduce(found[p], simd::min) >> shift;
    }
    divide(begin, end, step / (kTile + 1), std::min(low, high), std::max(low, high));
  }

  // Solves the outputs first, first + step ... last, which are at most a tile.
  template <bool kFinds>
  SIGHTKIT_INLINE void try_places(Index first, Index last, Index step, Index low, Index high) {
    if (first + (kTile - 1) * step == last) {  // A whole tile needs less arithmetic.
      try_tile<kFinds>([=](int k) { return first + k * step; }, low, high);
    } else {
      try_tile<kFinds>([=](int k) { return std::min(first + k * step, last); }, low, high);
    }
  }

  template <bool kFinds, class Output>
  SIGHTKIT_INLINE void try_tile(Output output, Index low, Index high) {
    low = std::max(low, costs.axis.rest(output(0)) - costs.axis.reach);
    high = std::min(high, costs.axis.rest(output(kTile - 1)) + costs.axis.reach);
    tries_left -= kTile * std::max<Index>(high - low + 1, 0);
    const Real* cost[kTile];
    SIGHTKIT_UNROLL for (int k = 0; k < kTile; ++k) cost[k] = costs.from(output(k));
    choose<kFinds>(
        output, low, high, [](Index q, int) { return q; },
        [&](Index q, int k) { return cost[k][q]; });
  }

  // For a whole tile of neighbours that all make the same moves, the first's from place `low` on.
  SIGHTKIT_INLINE void try_moves(Index first, Index low, Index moves) {
    choose<kTraces>([=](int k) { return first + k; }, low, low + moves - 1,
                    [](Index q, int k) { return q + k; },
                    [cost = costs.from(first)](Index q, int) { return cost[q]; });
  }

  // For each q from `low` to `high`, output(k) tries place(q, k) at cost(q, k).
  template <bool kFinds, class Output, class Place, class Cost>
  SIGHTKIT_INLINE void choose(Output output, Index low, Index high, Place place, Cost cost) {
    Reals most[kTile];
    Tags where[kTile];
    SIGHTKIT_UNROLL for (int k = 0; k < kTile; ++k) {
      most[k] = simd::broadcast(-kInfinity<Real>);
      where[k] = tag_of(resting_place(output(k)));
    }
    for (Index q = low; q <= high; ++q) {
      SIGHTKIT_UNROLL for (int k = 0; k < kTile; ++k) {
        const Reals moved = scores[place(q, k)] - cost(q, k);
        const Tags tag = tag_of(place(q, k));
        if (kFinds) where[k] = moved > most[k] ? tag : where[k];
        most[k] = simd::max(moved, most[k]);
      }
    }
    SIGHTKIT_UNROLL for (int k = 0; k < kTile; ++k) {
      best[output(k)] = most[k];
      if (kFinds) found[output(k)] = where[k];
    }
  }
};

}  // namespace sightkit
