// What the regions of an image hold, and which of them touch.
#pragma once

#include "sightkit/features/image.h"

namespace sightkit {

struct RegionSummary {
  // For each region: its area, then the sums of x and y (at pixel centres), of each channel, and of
  // each channel's square.
  Matrix<double> sums;
  // For each pair that shares a side of a pixel, in order: the lower number, the higher, and how
  // many sides they share.
  Matrix<Index> borders;
};

// `regions` has the image's size, and numbers below `count`.
RegionSummary summarize_regions(const ImageView& image, const MatrixView<std::int32_t>& regions,
                                Index count);

}  // namespace sightkit
