// The cells of a spatial pyramid (Lazebnik, Schmid and Ponce 2006).
#pragma once

#include "sightkit/rows.h"

namespace sightkit {

enum class Pooling { sum, max };

// Level l cuts the image into 2^l x 2^l cells. Values are pooled in the finest, and the others
// follow.
class SpatialPyramid {
 public:
  static constexpr int kMostLevels = 6;

  SpatialPyramid(int levels, float width, float height)
      : levels_(levels), width_(width), height_(height) {
    require(levels >= 0 && levels <= kMostLevels, "levels must be from 0 to 6");
    require(width > 0 && height > 0, "the image must have a width and a height");
  }

  Index finest_cells() const { return Index{1} << 2 * levels_; }

  // The one that holds the point, or is nearest to it. They are numbered row after row.
  Index finest_cell(float x, float y) const {
    return (along(y, height_) << levels_) + along(x, width_);
  }

  // From a row for each finest cell to a row for each cell, coarsest first.
  Matrix<float> all_levels(Matrix<float> finest, Pooling pooling) const {
    if (levels_ == 0) return finest;
    Matrix<float> all(first_cell(levels_ + 1), finest.cols());
    all.bottomRows(finest.rows()) = finest;
    for (int level = levels_ - 1; level >= 0; --level) {
      for (Index cell = 0, side = Index{1} << level; cell < side * side; ++cell) {
        const Index upper = first_cell(level + 1) + cell / side * 4 * side + cell % side * 2;
        auto parent = all.row(first_cell(level) + cell);
        parent = all.row(upper);
        for (const Index child : {upper + 1, upper + 2 * side, upper + 2 * side + 1}) {
          if (pooling == Pooling::sum) {
            parent += all.row(child);
          } else {
            parent = parent.cwiseMax(all.row(child));
          }
        }
      }
    }
    return all;
  }

 private:
  static Index first_cell(int level) { return ((Index{1} << 2 * level) - 1) / 3; }

  Index along(float at, float side) const {
    const float count = float(1 << levels_), cell = at * count / side;
    return cell > 0 ? Index(std::min(cell, count - 1)) : 0;
  }

  int levels_;
  float width_, height_;
};

}  // namespace sightkit
