// The reducer for all rows within a radius, the border included.
#pragma once

#include <vector>

#include "sightkit/distance/probe.h"

namespace sightkit {

class Within {
 public:
  Within(const Probe& probe, double radius)
      : probe_(probe), radius_(radius), limit_(std::min(kInfinity<double>, probe.reach(radius))) {}

  using Glance = float;
  static Glance glance(Ids, Scores scores) { return scores.smallest(); }

  template <class Bounds>
  void offer(Ids ids, const Bounds& bounds, Scores scores, Glance smallest) {
    const float cut = bounds.cut(limit_);
    if (smallest > cut) return;
    scores.for_each_within(cut, [&](Index j) {
      if (bounds.interval(scores[j], j).low <= limit_) offer(ids[j]);
    });
  }

  void offer(Index id) {
    if (probe_.is_removed(id)) return;
    const Neighbor row = probe_.measure(id);
    if (row.distance > radius_) return;
    rows_.push_back(row);
    --*probe_.measured;  // No filter could have spared this one.
  }

  void absorb(const Within& other) {
    rows_.insert(rows_.end(), other.rows_.begin(), other.rows_.end());
  }
  double limit() const { return limit_; }

  // The nearest first.
  std::vector<Neighbor> finish() {
    std::sort(rows_.begin(), rows_.end());
    return std::move(rows_);
  }

 private:
  Probe probe_;
  double radius_, limit_;
  std::vector<Neighbor> rows_;
};

}  // namespace sightkit
