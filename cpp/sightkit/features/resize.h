// Bicubic resizing (Keys 1981, a = -1/2), with the kernel widened when shrinking so that nothing
// aliases. It is Pillow's filter, but nothing is rounded or clipped between the two passes.
#pragma once

#include "sightkit/features/image.h"

namespace sightkit {

// Rows of width x channels bytes. One channel is the luma, and three repeat a grey image.
Matrix<std::uint8_t> resize(const ImageView& image, Index width, Index height, int channels);

}  // namespace sightkit
