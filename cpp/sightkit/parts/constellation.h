// The best placement under a joint Gaussian, by branch and bound over each part's candidates.
//
// Parts are placed in order. The cost, half the squared Mahalanobis distance, is the sum of each
// part's cost given those before it. What the open parts will add is at least the cost of any one
// of them given the placed ones, and at least a fixed share of the sum of those costs. Either way
// each open part can choose for itself, which bounds the score. The worst case is exponential.
#pragma once

#include <vector>

#include "sightkit/parts/tree.h"

namespace sightkit {

// Row k of a table is for when parts 0 ... k - 1 are placed, and has entries for each part.
struct Constellation {
  Matrix<double> means;  // Parts x 2, from any origin.
  Matrix<double> costs;  // (xx, xy, yy): a part at d from its mean costs xx dx^2 + xy dx dy + ...
  Matrix<double> gains;  // 2 x 2, by rows: takes part k's d to the shift of a later part's mean.
  std::vector<double> shares;  // For each row, the share that the sum of the costs counts for.
  Index candidates;  // For each part: the best peaks of its map, and then its best other places.
};

// `maps` has one for each part. The score is -infinity if one of them forbids every place.
template <class Real>
Placement best_constellation(const Constellation& model, const std::vector<ScoreMap<Real>>& maps);

}  // namespace sightkit
