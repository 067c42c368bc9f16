// The distances between all pairs of rows.
#pragma once

#include "sightkit/distance/metric.h"

namespace sightkit {

// Fills x.count() rows of y.count() values. Sums are in `Real`, or exact where both hold bytes.
template <class Real>
void distance_matrix(Metric metric, const Rows& x, const Rows& y, Real* out);

}  // namespace sightkit
