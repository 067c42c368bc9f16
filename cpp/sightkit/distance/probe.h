// What the reducers share. A reducer keeps what one query wants of the rows that a search visits.
//
// It is offered a block's scores with their bounds, or a row whose exact distance it must
// compute. Its answer rests on exact distances alone, and equal ones go to the lower id.
#pragma once

#include "sightkit/distance/metric.h"
#include "sightkit/distance/scores.h"
#include "sightkit/distance/space.h"
#include "sightkit/parallel/pool.h"

namespace sightkit {

using Ids = std::span<const Index>;

struct Neighbor {
  double distance;
  Index id;

  // Overflow can give NaN, which would break the order.
  static Neighbor of(double distance, Index id) {
    return {distance == distance ? distance : kInfinity<double>, id};
  }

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
  const std::uint8_t* removed;  // For each id, or null.
  Index* measured;  // Counts the exact distances, to tell when a filter rules out too little.

  bool is_removed(Index id) const { return removed && removed[id]; }

  Neighbor measure(Index id) const {
    tally(1);
    return Neighbor::of((*exact)(query, (*base)[id]), id);
  }

  // Fills in the distance of each row.
  void measure(std::span<Neighbor> rows) const {
    constexpr Index kGroup = ExactDistance::kGroup;
    const Index count = std::ssize(rows);
    Index i = 0;
    for (Index j = 0; j < std::min(kGroup, count); ++j) base->prefetch(rows[j].id);
    for (; i + kGroup <= count; i += kGroup) {
      const void* values[kGroup];
      double distances[kGroup];
      for (Index j = 0; j < kGroup; ++j) {
        values[j] = (*base)[rows[i + j].id];
        if (i + j + kGroup < count) base->prefetch(rows[i + j + kGroup].id);
      }
      (*exact)(query, values, distances);
      for (Index j = 0; j < kGroup; ++j) rows[i + j] = Neighbor::of(distances[j], rows[i + j].id);
    }
    tally(i);
    for (; i < count; ++i) rows[i] = measure(rows[i].id);
  }

 private:
  // Where a filter rules out little, one block can take seconds.
  void tally(Index count) const {
    constexpr std::size_t kBetweenCheckpoints = 1024;
    *measured += count;
    if (std::size_t(*measured) % kBetweenCheckpoints < std::size_t(count)) checkpoint();
  }
};

}  // namespace sightkit
