// An image at any scale: halved as often as fits, and interpolated linearly for the rest.
#pragma once

#include <vector>

#include "sightkit/features/planes.h"

namespace sightkit {

class Octaves {
 public:
  // Prepares for steps up to `largest_step`.
  Octaves(const ImageView& image, double largest_step);

  // Pixel (x, y) of the result is centred on (x + 1/2, y + 1/2) times `step` in the image. Beyond
  // its edges, the last pixel repeats. One thread may read the result, while this object lives.
  Planes resample(double step, Index height, Index width) const;

 private:
  int planes_;
  std::vector<Matrix<std::uint8_t>> octaves_;  // Each row of the image is one row for each plane.
};

}  // namespace sightkit
