// Sequential minimal optimisation on a kernel matrix that is all in memory.
//
// With b = y alpha, the dual of the support vector machine is
//
//   maximise  y.b - b.K b / 2   subject to  low <= b <= high,  sum b = 0,
//
// and its gradient is g = y - K b. The point is optimal when no b that can rise has a larger g than
// one that can fall; the largest such difference is the gap. Each step raises the b with the
// largest g and lowers the partner that gains most by the second-order rule of Fan, Chen and Lin
// (2005).
#pragma once

#include "sightkit/rows.h"

namespace sightkit {

struct DualVariables {
  Array<double> value, low, high, gradient;

  Index size() const { return value.size(); }
  bool can_rise(Index i) const { return value[i] < high[i]; }
  bool can_fall(Index i) const { return value[i] > low[i]; }

  DualVariables select(std::span<const Index> places) const {
    return {value(places), low(places), high(places), gradient(places)};
  }
};

// Rows of the kernel matrix must be padded with finite values to a multiple of this.
inline constexpr Index kSmoPadding = 16;

// Steps until the gap is at most `tolerance` or `max_steps` are taken, and returns their number.
// Updates the values only.
Index smo(const Matrix<float>& kernel, DualVariables& variables, double tolerance, Index max_steps);

}  // namespace sightkit
