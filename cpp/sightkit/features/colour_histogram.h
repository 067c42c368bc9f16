// Joint histograms of red, green and blue.
#pragma once

#include "sightkit/features/image.h"

namespace sightkit {

// For each cell of a spatial pyramid, `bins` cubed counts, by red, green and blue. The first and
// last bins lie at 0 and 255, and a pixel is shared linearly among the eight around it, so that
// near colours have near histograms.
Matrix<float> colour_histograms(const ImageView& image, int bins, int levels);

}  // namespace sightkit
