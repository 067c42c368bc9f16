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
  ScoreMap<const Real> read_only() const { return {values, rows, columns, stride}; }
};

template <class Real>
ScoreMap<Real> map_of(Matrix<Real>& values) {
  return {values.data(), values.rows(), values.cols(), values.cols()};
}

// Of equal neighbours, the first is the peak.
template <class Real>
bool is_peak(const ScoreMap<Real>& scores, Index x, Index y) {
  const Real score = scores(y, x);
  for (Index v = std::max<Index>(y - 1, 0); v <= std::min(y + 1, scores.rows - 1); ++v) {
    for (Index u = std::max<Index>(x - 1, 0); u <= std::min(x + 1, scores.columns - 1); ++u) {
      if (v < y || (v == y && u < x) ? scores(v, u) >= score : scores(v, u) > score) return false;
    }
  }
  return true;
}

// A move by (dx, dy) costs ax dx^2 + bx dx + ay dy^2 + by dy.
struct Spring {
  double ax, bx, ay, by;

  double cost_x(Index dx) const { return (ax * double(dx) + bx) * double(dx); }
  double cost_y(Index dy) const { return (ay * double(dy) + by) * double(dy); }
};

// Place p of one grid rests at stride * p + (x, y) of another. The stride is 1 or 2.
struct Anchor {
  Index x, y;
  int stride;
};

// A reach that is longer than any move.
inline constexpr Index kUnbounded = Index{1} << 40;

// Throws for NaN or +infinity, naming the place in the map called `name`[`number`].
template <class Real>
void check_scores(const ScoreMap<const Real>& scores, const char* name, Index number);

// Throws unless ax and ay are at least 0, and no cost can overflow.
void check_spring(const Spring& spring);

}  // namespace sightkit
