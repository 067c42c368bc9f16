// Summaries of a matrix that every fit needs, and that should cost one parallel pass.
#pragma once

#include "sightkit/rows.h"

namespace sightkit {

// Above this magnitude, or below its inverse, squares and products leave the range of float32.
inline constexpr double kSafeInFloat32 = 1e12;

struct ValueRange {
  double low, high;  // Both NaN if any value is NaN or infinite.
};

// `rows` must be a whole matrix, not a selection.
ValueRange value_range(const Rows& rows);

// Of all the values, in float64.
double variance(const Rows& rows);

// Whether the rows are float64, or so large or small that their squares leave float32.
bool needs_float64(const Rows& rows);

}  // namespace sightkit
