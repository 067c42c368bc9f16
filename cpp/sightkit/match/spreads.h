// How much an image varies under each position of a window, from exact running sums.
#pragma once

#include "sightkit/features/image.h"

namespace sightkit {

// A block of a map that has a value for each position of a window's top left pixel.
struct Positions {
  Index top, left, rows, columns;
  float* values;
  Index stride;

  float* row(Index y) const { return values + y * stride; }
};

// For each window w, less each channel's mean: sqrt(its pixels) |w|, or infinity if it is flat.
// Returns the least.
float window_spreads(const ImageView& image, Index height, Index width, const Positions& out);

}  // namespace sightkit
