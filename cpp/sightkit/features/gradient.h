// Gradients of an image in polar form, a row at a time.
#pragma once

#include "sightkit/features/planes.h"
#include "sightkit/simd/vector.h"

namespace sightkit {

// Central differences, and one-sided ones at the edges. Of three planes, each pixel takes the one
// that changes most.
class GradientRows {
 public:
  explicit GradientRows(Planes image);

  // Quickest for one row after the other.
  void compute(Index y);

  // Both are padded to whole registers. Turns run from 0 to 1, from +x towards +y.
  const float* lengths() const { return lengths_.data(); }
  const float* turns() const { return turns_.data(); }

 private:
  const float* pixels(Index y, int plane);

  Planes image_;
  Matrix<float> rows_;  // Three of each plane, with a pixel more at either end.
  Index held_[3][3] = {{-1, -1, -1}, {-1, -1, -1}, {-1, -1, -1}};
  Array<float> lengths_, turns_;
};

}  // namespace sightkit
