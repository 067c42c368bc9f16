// The cells of a spatial pyramid (Lazebnik, Schmid and Ponce 2006).
#pragma once

#include "sightkit/rows.h"

namespace sightkit {

// Level l cuts the image into 2^l x 2^l cells. Cells are numbered by level, then row, then column.
class SpatialPyramid {
 public:
  static constexpr int kMostLevels = 6;

  SpatialPyramid(int levels, float width, float height)
      : levels_(levels), width_(width), height_(height) {
    require(levels >= 0 && levels <= kMostLevels, "levels must be from 0 to 6");
    require(width > 0 && height > 0, "the image must have a width and a height");
  }

  Index cells() const { return first_cell(levels_ + 1); }

  // Calls visit(cell) for the cell of each level that holds the point, or is nearest to it.
  template <class Visit>
  void for_each_cell(float x, float y, Visit visit) const {
    const Index column = finest(x, width_), row = finest(y, height_);
    for (int level = 0; level <= levels_; ++level) {
      const int coarser = levels_ - level;
      visit(first_cell(level) + ((row >> coarser) << level) + (column >> coarser));
    }
  }

 private:
  static Index first_cell(int level) { return ((Index{1} << 2 * level) - 1) / 3; }

  Index finest(float at, float side) const {
    const float count = float(1 << levels_), cell = at * count / side;
    return cell > 0 ? Index(std::min(cell, count - 1)) : 0;
  }

  int levels_;
  float width_, height_;
};

}  // namespace sightkit
