// Histograms of gradient orientation in a grid of cells, from which every form of HOG is made.
#pragma once

#include "sightkit/features/planes.h"

namespace sightkit {

// Values for each cell of a grid, row after row.
struct CellGrid {
  Index rows, columns;
  Matrix<float> values;

  CellGrid(Index rows, Index columns, Index channels)
      : rows(std::max<Index>(rows, 0)), columns(std::max<Index>(columns, 0)) {
    require(double(this->rows * this->columns) * double(channels) <= 1 << 30,
            "the HOG would have more than 2^30 values: shrink the image, or raise cell_size");
    values.resize(this->rows * this->columns, channels);
  }

  float* at(Index row, Index column) { return &values(row * columns + column, 0); }
  const float* at(Index row, Index column) const { return &values(row * columns + column, 0); }
};

struct OrientationBins {
  int count;
  bool is_signed;      // Over 360 degrees, not 180.
  float first_centre;  // In bins from the +x axis, towards +y.
};

// Cell (r, c) covers the pixels from (c, r) times `cell_size`, and only whole cells exist. A pixel
// votes with the length of its gradient, in grey levels a pixel, into the two nearest bins and the
// four nearest cells, linearly in each. In colour, the channel with the longest gradient votes.
// Votes are divided by the cell's area.
CellGrid orientation_histograms(const Planes& image, int cell_size, OrientationBins bins);

}  // namespace sightkit
