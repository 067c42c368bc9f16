// Scans over one query's scores against one block of base rows.
#pragma once

#include <bit>
#include <cfloat>

#include "sightkit/rows.h"
#include "sightkit/simd/bits.h"

namespace sightkit {

inline constexpr Index kMostBlockRows = 1024;

// Rounds a threshold up to a float that every real score can pass and no padding can.
inline float as_cut(double value) {
  return float(std::min<double>(value + std::abs(value) * FLT_EPSILON + FLT_MIN, FLT_MAX));
}

// Rounds a lower bound down to a float.
inline float as_floor(double value) {
  return float(std::min<double>(value * (1 - FLT_EPSILON) - FLT_MIN, FLT_MAX));
}

// A value that at least `rank` of `values` do not exceed, and seldom an eighth more. The values are
// padded with infinity to whole registers. Bisection compares whole registers and never mispredicts
// on single values, so it is many times as fast as a selection.
inline float upper_quantile(const float* values, Index count, Index rank) {
  constexpr int kLanes = simd::kLanes<float>, kMostSteps = 24;
  const simd::Floats infinity = simd::broadcast(kInfinity<float>);
  const auto largest_within = [&](float cut) {
    simd::Floats largest = -infinity;
    for (Index j = 0; j < count; j += kLanes) {
      const simd::Floats some = simd::load(values + j);
      largest = some <= cut ? simd::max(largest, some) : largest;
    }
    return simd::reduce(largest, simd::max);
  };
  const auto count_within = [&](float cut) {
    Index within = 0;
    for (Index j = 0; j < count; j += kLanes) {
      within += std::popcount(simd::bits_at_most(simd::load(values + j), simd::broadcast(cut)));
    }
    return within;
  };
  simd::Floats smallest = infinity;
  for (Index j = 0; j < count; j += kLanes) smallest = simd::min(smallest, simd::load(values + j));
  float low = simd::reduce(smallest, simd::min), high = largest_within(FLT_MAX);
  Index within = count_within(high);
  if (within < rank) return kInfinity<float>;
  if (count_within(low) >= rank) return low;
  for (int step = 0; step < kMostSteps && within > rank + rank / 8; ++step) {
    const float middle = low / 2 + high / 2;
    const Index found = count_within(middle);
    // Now and then `high` drops to a value itself, which passes over the gap below an outlier.
    high = found < rank ? high : step % 4 == 3 ? largest_within(middle) : middle;
    low = found < rank ? middle : low;
    within = found < rank ? within : found;
  }
  return largest_within(high);
}

// At most `kMostBlockRows` scores, followed by infinity up to a multiple of `kGroup`.
class Scores {
 public:
  static constexpr Index kLanes = simd::kLanes<float>, kGroup = 4 * kLanes;

  Scores(float* values, Index count) : values_(values), end_(round_up(count, kGroup)) {}

  float operator[](Index j) const { return values_[j]; }
  void erase(Index j) { values_[j] = kInfinity<float>; }

  float smallest() const {
    simd::Floats low = group_minima(0);
    for (Index j = kGroup; j < end_; j += kGroup) low = simd::min(low, group_minima(j));
    return simd::reduce(low, simd::min);
  }

  // A score that at least `rank` scores do not exceed, and seldom many more.
  float quantile(Index rank) const {
    // Minima are scores of distinct rows, and a few for each rank are nearly as telling as all.
    float minima[kMostBlockRows];
    const Index count = std::min(end_, round_up(3 * rank, kLanes));
    for (Index j = 0; j < count; j += kLanes) {
      simd::Floats low = simd::load(values_ + j);
      for (Index at = j + count; at < end_; at += count)
        low = simd::min(low, simd::load(values_ + at));
      simd::store(minima + j, low);
    }
    return upper_quantile(minima, count, rank);
  }

  struct Lowest {
    float score, next_score;
    Index place;
  };

  // The two smallest scores, in one pass and without a branch.
  Lowest lowest() const {
    simd::Floats first = simd::broadcast(kInfinity<float>), second = first;
    simd::Ints starts{};
    for (Index j = 0; j < end_; j += kGroup) {
      const simd::Floats low = group_minima(j);
      starts = low < first ? simd::broadcast(std::int32_t(j)) : starts;
      second = simd::min(second, simd::max(first, low));
      first = simd::min(first, low);
    }
    const float score = simd::reduce(first, simd::min);
    const int lane = std::countr_zero(simd::bits_at_most(first, simd::broadcast(score)));
    const auto is_lane = simd::lane_numbers<std::int32_t>() == lane;
    Lowest result{score, simd::reduce(is_lane ? second : first, simd::min), 0};
    // The smallest has hidden the three others of its lane and group.
    const Index start = starts[lane] + lane;
    const float a = values_[start], b = values_[start + kLanes];
    const float c = values_[start + 2 * kLanes], d = values_[start + 3 * kLanes];
    const float hidden =
        std::min({std::max(a, b), std::max(c, d), std::max(std::min(a, b), std::min(c, d))});
    result.next_score = std::min(result.next_score, hidden);
    result.place = start + kLanes * std::countr_zero(unsigned((a == score) | (b == score) << 1 |
                                                              (c == score) << 2 | 8));
    return result;
  }

  // Calls visit(j) for each score that is at most `cut`, which `visit` may lower.
  template <class Visit>
  SIGHTKIT_INLINE void for_each_within(const float& cut, Visit visit) const {
    std::uint64_t groups = 0;
    const simd::Floats first_cut = simd::broadcast(cut);
    for (Index j = end_ - kGroup; j >= 0; j -= kGroup) {
      groups = 2 * groups + (simd::bits_at_most(group_minima(j), first_cut) != 0);
    }
    simd::for_each_bit(groups, [&](int group) SIGHTKIT_INLINE {
      const Index start = group * kGroup;
      simd::for_each_bit(group_bits(start, cut), [&](int j) SIGHTKIT_INLINE { visit(start + j); });
    });
  }

 private:
  static_assert(kMostBlockRows <= 64 * kGroup, "one bit for each group");

  SIGHTKIT_INLINE simd::Floats group_minima(Index j) const {
    const auto at = [&](int k) SIGHTKIT_INLINE { return simd::load(values_ + j + k * kLanes); };
    return simd::min(simd::min(at(0), at(1)), simd::min(at(2), at(3)));
  }

  SIGHTKIT_INLINE std::uint64_t group_bits(Index j, float cut) const {
    return simd::joined_bits<kGroup>([&](int k) SIGHTKIT_INLINE {
      return simd::bits_at_most(simd::load(values_ + j + k), simd::broadcast(cut));
    });
  }

  float* values_;
  Index end_;
};

// The distance of a pair in the search's `Space` lies in here.
struct Interval {
  float low, high;
};

}  // namespace sightkit
