// The reducer for the nearest row, with a lower bound on the distance of every other.
//
// The best row so far is not measured until another comes so close that the bounds cannot tell them
// apart. This reducer knows nothing of removed rows.
#pragma once

#include "sightkit/distance/probe.h"

namespace sightkit {

class Nearest {
 public:
  Nearest(const Probe& probe, bool wants_runner_up)
      : probe_(probe), wants_runner_up_(wants_runner_up) {}

  // Starts from a row whose exact distance is known and likely to be small. `entry` is its place
  // among the ids of its block, if it has one, and spares that block a closer look.
  void start_from(Neighbor known, const Index* entry = nullptr) {
    known_entry_ = entry;
    best_ = known;
    is_measured_ = true;
    limit_ = probe_.reach(known.distance);
  }

  using Glance = Scores::Lowest;
  // Once there is a best row, most blocks only need to show that they hold no better.
  Glance glance(Ids ids, Scores scores) const {
    const auto place = std::uintptr_t(known_entry_) - std::uintptr_t(ids.data());
    if (place < ids.size_bytes()) scores.erase(Index(place / sizeof(Index)));
    return best_.id == kNone ? scores.lowest() : Glance{scores.smallest(), 0, kNone};
  }

  template <class Bounds>
  void offer(Ids ids, const Bounds& bounds, Scores scores, Glance lowest) {
    float rest = lowest.score;
    if (rest <= bounds.cut(limit_)) {
      if (lowest.place == kNone) lowest = scores.lowest();
      consider(ids, bounds, lowest.place, lowest.score);
      rest = lowest.next_score;
      if (float cut = bounds.cut(limit_); rest <= cut) {
        scores.erase(lowest.place);
        scores.for_each_within(cut, [&](Index j) {
          consider(ids, bounds, j, scores[j]);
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

  void absorb(const Nearest& other) {
    if (other.best_.id != kNone) offer(other.best_.id);
  }

  double limit() const { return limit_; }
  Index best_id() const { return best_.id; }
  Neighbor best() const {
    return is_measured_ || best_.id == kNone ? best_ : probe_.measure(best_.id);
  }

  // Of the rows offered since the last call, and of any best row that they displaced. For a metric
  // that its space only scales.
  float take_runner_up_bound() {
    const double bound = std::min(others_, probe_.reach.lower_inverse(others_in_space_));
    others_ = others_in_space_ = kInfinity<double>;
    return as_floor(bound);
  }

 private:
  static constexpr Index kNone = std::numeric_limits<Index>::max();

  template <class Bounds>
  SIGHTKIT_INLINE void consider(Ids ids, const Bounds& bounds, Index j, float score) {
    if (ids[j] == best_.id) return;
    const Interval interval = bounds.interval(score, j);
    const double limit = probe_.reach.beyond(interval.high);
    if (interval.low > limit_) {
      others_in_space_ = std::min<double>(others_in_space_, interval.low);
    } else if (best_.id == kNone || (!is_measured_ && limit < best_low_)) {
      others_in_space_ = std::min(others_in_space_, best_low_);
      best_.id = ids[j];
      best_low_ = interval.low;
      limit_ = limit;
    } else {
      offer(ids[j]);
    }
  }

  Probe probe_;
  bool wants_runner_up_;
  Neighbor best_{kInfinity<double>, kNone};
  const Index* known_entry_ = nullptr;
  bool is_measured_ = false;
  double best_low_ = kInfinity<double>,
         limit_ = kInfinity<double>;  // Around the best, in the space.
  double others_ = kInfinity<double>, others_in_space_ = kInfinity<double>;
};

}  // namespace sightkit
