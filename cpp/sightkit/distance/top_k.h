// The reducer for the k nearest rows.
//
// Candidates wait unmeasured, each with its interval. The k-th smallest upper end is a limit that
// the answer cannot exceed, and it falls as the search goes on. Only those still below it at the
// end are measured, so most of the rows that were once among the best are never read in full.
#pragma once

#include <vector>

#include "sightkit/distance/probe.h"

namespace sightkit {

class TopK {
 public:
  TopK(const Probe& probe, Index k);

  // The memory that one reducer may come to hold.
  static Index bytes_for(Index k) {
    return most_for(k) * Index{sizeof(Neighbor) + 2 * sizeof(float)};
  }

  using Glance = float;
  static Glance glance(Ids, Scores scores) { return scores.smallest(); }

  template <class Bounds>
  void offer(Ids ids, const Bounds& bounds, Scores scores, Glance smallest) {
    float cut = bounds.cut(limit_);
    if (smallest > cut) return;
    const auto keep = [&](Index j) SIGHTKIT_INLINE {
      const Interval interval = bounds.interval(scores[j], j);
      if (count_ == capacity_) [[unlikely]] {
        make_room();
        cut = bounds.cut(limit_);
      }
      put({kUnmeasured, ids[j]}, interval.low, as_cut(probe_.reach.beyond(interval.high)),
          interval.low <= limit_ && !probe_.is_removed(ids[j]));
    };
    if (limit_ == kInfinity<double> && std::ssize(ids) > k_) {
      // The best scores go first, so that there is a limit for the others.
      scores.for_each_within(std::min(scores.quantile(k_), FLT_MAX), [&](Index j) {
        keep(j);
        scores.erase(j);
      });
      tighten();
      cut = bounds.cut(limit_);
    }
    scores.for_each_within(cut, keep);
    if (2 * (count_ - tightened_at_) > k_) tighten();
  }

  void offer(Index id);
  void absorb(const TopK& other);
  double limit() const { return limit_; }

  // The nearest first. Fewer than k if fewer were offered.
  std::span<const Neighbor> finish();

 private:
  static constexpr double kUnmeasured = -kInfinity<double>;
  static Index most_for(Index k) { return 4 * k + 256; }

  SIGHTKIT_INLINE void put(Neighbor row, float low, float high, bool is_kept) {
    rows_[count_] = row;
    lows_[count_] = low;
    highs_[count_] = high;
    count_ += is_kept;
  }

  bool is_crowded() const { return 4 * count_ > 3 * capacity_; }
  void reserve(Index capacity);
  void make_room();
  void tighten();
  template <class IsWanted>
  Index measure_where(IsWanted is_wanted);
  void measure_likeliest();
  void settle();

  Probe probe_;
  Index k_, count_ = 0, capacity_ = 0, tightened_at_ = 0;
  double limit_ = kInfinity<double>;
  double furthest_ = kInfinity<double>;  // The exact k-th distance when last settled.
  std::vector<Neighbor> rows_;
  std::vector<float> lows_, highs_;
};

}  // namespace sightkit
