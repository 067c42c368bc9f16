// Lloyd's k-means: minimises the weighted sum of squared distances to the nearest centre.
//
// Every assignment is exact. The centres are split into groups of near ones, and a point skips each
// group whose lower bound exceeds the distance to its own centre (Ding et al. 2015, "Yinyang
// k-means"; with one group, Hamerly 2010). Only the points that changed cluster touch the sums. The
// data is read where it lies, in its own type.
#pragma once

#include <vector>

#include "sightkit/rows.h"

namespace sightkit {

struct Clustering {
  Matrix<double> centres;  // Rounded to float32 unless the data is float64.
  Array<Index> labels;     // The nearest of those centres.
  // After the first assignment and after each round. The last belongs to `centres`.
  std::vector<double> inertia;
};

// Stops after `max_rounds`, or when the squared moves of the centres
// sum to at most `tolerance` times the data's mean variance. An empty cluster takes over the point
// that is furthest from its centre; none is left empty unless distinct points run out.
Clustering lloyd(const Rows& data, std::span<const double> weights, Matrix<double> centres,
                 int max_rounds, double tolerance);

}  // namespace sightkit
