// What a search keeps of the rows that it visits for one query.
//
// A reducer is offered a block's scores with their bounds, or a row whose exact distance it must
// compute. Its answer rests on exact distances alone, and equal ones go to the lower id.
#pragma once

#include <vector>

#include "sightkit/distance/block.h"
#include "sightkit/distance/metric.h"
#include "sightkit/distance/scores.h"
#include "sightkit/distance/space.h"

namespace sightkit {

struct Neighbor {
  double distance;
  Index id;

  bool operator<(const Neighbor& other) const {
    return distance < other.distance || (distance == other.distance && id < other.id);
  }
};

// One query's way to exact distances.
struct Probe {
  const ExactDistance* exact;
  const Rows* base;
  const void* query;
  Space::Reach reach;
  Index* measured;  // Counts the exact distances, to tell when a filter rules out too little.

  Neighbor measure(Index id) const {
    ++*measured;
    const double distance = (*exact)(query, (*base)[id]);
    // Overflow can give NaN, which would break the order.
    return {distance == distance ? distance : kInfinity<double>, id};
  }
};

// The nearest row, and a lower bound on the distance of every other. The best row so far is not
// measured until another comes so close that the bounds cannot tell them apart.
class Nearest {
 public:
  Nearest(const Probe& probe, bool wants_runner_up)
      : probe_(probe), wants_runner_up_(wants_runner_up) {}

  // Starts from a row whose exact distance is known and likely to be small.
  void start_from(Neighbor known) {
    best_ = known;
    is_measured_ = true;
    limit_ = probe_.reach(known.distance);
  }

  using Glance = Scores::Lowest;
  static Glance glance(Scores scores) { return scores.lowest(); }

  template <class Bounds>
  void offer(const Block& block, const Bounds& bounds, Scores scores, Glance lowest) {
    float rest = lowest.score;
    if (rest <= bounds.cut(limit_)) {
      consider(block, bounds, lowest.place, lowest.score);
      rest = lowest.next_score;
      if (float cut = bounds.cut(limit_); rest <= cut) {
        scores.erase(lowest.place);
        scores.for_each_within(cut, [&](Index j) {
          consider(block, bounds, j, scores[j]);
          scores.erase(j);
          cut = bounds.cut(limit_);
        });
        rest = wants_runner_up_ ? scores.smallest() : kInfinity<float>;
      }
    }
    if (wants_runner_up_ && rest < kInfinity<float>) {
      others_in_space_ = std::min(others_in_space_, bounds.floor(rest));
    }
  }

  void offer(Index id) {
    if (id == best_.id) return;
    const Neighbor row = probe_.measure(id), earlier = best();
    start_from(std::min(row, earlier));
    others_ = std::min(others_, std::max(row.distance, earlier.distance));
  }

  Index best_id() const { return best_.id; }
  Neighbor best() const {
    return is_measured_ || best_.id == kNone ? best_ : probe_.measure(best_.id);
  }

  // For a metric that its space only scales.
  double runner_up_bound() const {
    return std::min(others_, probe_.reach.lower_inverse(others_in_space_));
  }

 private:
  static constexpr Index kNone = std::numeric_limits<Index>::max();

  template <class Bounds>
  SIGHTKIT_INLINE void consider(const Block& block, const Bounds& bounds, Index j, float score) {
    if (block.ids[j] == best_.id) return;
    const Interval interval = bounds.interval(score, j);
    const double limit = interval.high + 2 * probe_.reach.slack();
    if (interval.low > limit_) {
      others_in_space_ = std::min<double>(others_in_space_, interval.low);
    } else if (best_.id == kNone || (!is_measured_ && limit < best_low_)) {
      others_in_space_ = std::min(others_in_space_, best_low_);
      best_.id = block.ids[j];
      best_low_ = interval.low;
      limit_ = limit;
    } else {
      offer(block.ids[j]);
    }
  }

  Probe probe_;
  bool wants_runner_up_;
  Neighbor best_{kInfinity<double>, kNone};
  bool is_measured_ = false;
  double best_low_ = kInfinity<double>,
         limit_ = kInfinity<double>;  // Around the best, in the space.
  double others_ = kInfinity<double>, others_in_space_ = kInfinity<double>;
};

}  // namespace sightkit
