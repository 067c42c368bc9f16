// A score for each place of a grid, and the cost of moving in it.
#pragma once

#include "sightkit/rows.h"

namespace sightkit {

// Does not own the scores. -infinity forbids a place.
template <class Real>
struct ScoreMap {
  Real* values;
  Index rows, columns, stride;

  Real* row(Index y) const { return values + y * stride; }
  Real& operator()(Index y, Index x) const { return row(y)[x]; }
  auto array(Index y) const { return as_array(row(y), columns); }
};

template <class Real>
ScoreMap<Real> map_of(Matrix<Real>& values) {
  return {values.data(), values.rows(), values.cols(), values.cols()};
}

// A move by (dx, dy) costs ax dx^2 + bx dx + ay dy^2 + by dy.
struct Spring {
  double ax, bx, ay, by;

  double cost_x(Index dx) const { return (ax * double(dx) + bx) * double(dx); }
  double cost_y(Index dy) const { return (ay * double(dy) + by) * double(dy); }
};

}  // namespace sightkit
