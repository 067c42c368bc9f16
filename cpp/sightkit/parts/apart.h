// The best placements that do not overlap. Each is the best of those in which no part is nearer
// than a separation, along both axes, to the same part of an earlier one. So each takes a search
// of its own, with those places forbidden, and no two share a part.
#pragma once

#include "sightkit/parts/constellation.h"

namespace sightkit {

// `model` is a Tree or a Constellation, and its ith map is given[order[i]]. There are fewer than
// `count` placements if no more have a finite score.
template <class Model, class Real>
std::vector<Placement> best_apart(const Model& model,
                                  const std::vector<ScoreMap<const Real>>& given,
                                  std::span<const Index> order, Index count, Index separation);

}  // namespace sightkit
