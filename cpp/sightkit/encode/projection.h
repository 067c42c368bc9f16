// The affine map from descriptors to the space of a vocabulary.
#pragma once

#include <memory>

#include "sightkit/distance/panels.h"

namespace sightkit {

class CodePanels;

class Projection {
 public:
  // x -> (x - mean) . direction, for each direction. Each is `steps` times signed 8-bit `codes`, so
  // that descriptors of bytes are projected by the 8-bit tile with no further rounding.
  Projection(const MatrixView<std::int8_t>& codes, std::span<const float> steps,
             std::span<const float> mean);

  Index width() const { return width_; }

  // Writes `width()` values at the start of each row of `out`, which is padded to whole registers.
  // Zeros may follow them.
  void apply(const Rows& descriptors, Matrix<float>& out) const;

 private:
  Index width_;
  Array<float> mean_, steps_, offsets_;
  Panels for_floats_;
  std::shared_ptr<const CodePanels> for_bytes_;
};

}  // namespace sightkit
