// Linear filters, scored at every place of a level of the pyramid.
//
// Weights are rounded to 8 bits, each filter on a scale of its own, and summed exactly in integers.
// The register tile takes the filters as its queries and neighbouring places as its lanes. A level
// is one long run of places: those where a filter wraps around a row's end are scored and unused.
#pragma once

#include <vector>

#include "sightkit/parts/pyramid.h"
#include "sightkit/parts/score_map.h"

namespace sightkit {

// Filters of one size.
class Filters {
 public:
  Filters(Index width, Index height) : width_(width), height_(height) {}

  Index width() const { return width_; }
  Index height() const { return height_; }

  // `weights` holds height x width x channels. Returns the filter's number.
  Index add(const float* weights, bool mirrored);

  bool fit(const Level& level) const { return width_ <= level.columns && height_ <= level.rows; }

  // A row for each filter. They must fit.
  Matrix<float> score(const Level& level) const;

  // One filter's scores, by the place of its upper left cell.
  ScoreMap<float> map(Matrix<float>& scores, Index filter, const Level& level) const {
    return {&scores(filter, 0), level.rows - height_ + 1, level.columns - width_ + 1,
            level.columns};
  }

 private:
  Index width_, height_;
  std::vector<Array<std::int8_t>> codes_;
  std::vector<float> steps_;
};

}  // namespace sightkit
