// Greedy k-means++ (Arthur and Vassilvitskii 2007), several centres to a pass over the data.
//
// Each centre is the best of a few candidates drawn in proportion to their squared distance from
// the centres so far. One pass scores the candidates of a whole batch, which turns many products of
// a matrix and a vector into one of two matrices. A candidate drawn before the batch's earlier
// centres were chosen stays only with probability (its squared distance now) / (as drawn), which
// gives it the distribution of a fresh draw. Only its score is stale, and is cut by the same ratio.
#pragma once

#include <vector>

#include "sightkit/rows.h"

namespace sightkit {

// The rows to start from. They repeat only if fewer than `count` distinct rows have weight.
std::vector<Index> seed_centres(const Rows& data, std::span<const double> weights, Index count,
                                std::uint64_t seed);

}  // namespace sightkit
