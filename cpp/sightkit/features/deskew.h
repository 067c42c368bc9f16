// Stands a slanted character upright.
#pragma once

#include "sightkit/features/image.h"

namespace sightkit {

// Shears the rows until the ink's main axis is vertical, and moves its centre to the image's. Ink
// is what differs from the median of the border, so it may be dark or light. Returns the pixels of
// the same shape, a row of the image to a row of the matrix.
Matrix<std::uint8_t> deskew(const ImageView& image);

}  // namespace sightkit
