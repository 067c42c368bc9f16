// SIFT descriptors (Lowe 2004) on a regular grid.
//
// A descriptor is 4 x 4 cells of 8 orientations. Each pixel votes with its gradient's length into
// the two nearest orientations and, bilinearly, into the nearest cells. Lowe also weighs pixels by
// a Gaussian window; here, as in VLFeat's flat-window variant, a cell takes the window's mean over
// it. A cell then no longer depends on the descriptor that it is part of: it is one sample of the
// orientation votes under a triangular filter, shared by up to 16 descriptors.
//
// Rows stream through ring buffers, and the filter is evaluated only where a cell lies, so the
// working memory is a few rows. Values are ordered by cell row, cell column, orientation.
#pragma once

#include <vector>

#include "sightkit/features/image.h"

namespace sightkit {

struct DenseSiftOptions {
  int step = 4;
  std::vector<int> bin_sizes{4};
  bool root = true;  // RootSIFT (Arandjelovic and Zisserman 2012).
  // A patch with no more mean gradient than this, in grey levels a pixel, is all zeros.
  float min_contrast = 0.25f;
  Colour colour = Colour::grey;
};

struct LocalFeatures {
  Matrix<std::uint8_t> descriptors;  // Unit vectors times 512, capped at 255.
  Matrix<float> xy;                  // Patch centres; the first pixel covers [0, 1) x [0, 1).
};

// Features come by bin size, then by row, then by column.
LocalFeatures dense_sift(const ImageView& image, const DenseSiftOptions& options);

}  // namespace sightkit
