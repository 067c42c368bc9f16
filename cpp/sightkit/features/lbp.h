// Local binary patterns (Ojala, Pietikainen and Maenpaa 2002), numbered as in scikit-image.
//
// Bit p of a pixel's pattern is set if the image, interpolated at the angle 2 pi p / points from +x
// towards -y on a circle, is at least as bright as the pixel. The interpolation is in integers, so
// a flat area has one pattern on every processor. Beyond its edge the image repeats the edge.
#pragma once

#include "sightkit/features/image.h"

namespace sightkit {

// A uniform pattern is one run of ones. Both uniform methods give all other patterns one code.
enum class LbpMethod {
  plain,        // The pattern itself.
  uniform,      // The number of ones, which a rotation leaves as it is.
  nri_uniform,  // A code for each uniform pattern.
};

struct LbpOptions {
  int points = 8;
  double radius = 1;
  LbpMethod method = LbpMethod::uniform;

  Index codes() const;
};

Matrix<std::uint16_t> lbp_codes(const ImageView& image, const LbpOptions& options);

// For each cell of a spatial pyramid, how often each code occurs.
Matrix<float> lbp_histograms(const ImageView& image, const LbpOptions& options, int levels);

}  // namespace sightkit
