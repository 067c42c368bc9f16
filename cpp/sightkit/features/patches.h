// Patches of pixels as descriptors (Coates, Lee and Ng 2011).
#pragma once

#include "sightkit/features/image.h"

namespace sightkit {

// The squares of `size` pixels whose upper left corners are `corners` (x, y), by row, column and
// channel. Each has its mean taken off and is divided by sqrt(its variance + `noise`^2), unless
// `noise` is negative. Then it is multiplied by `whitening`, a symmetric matrix, unless that is
// empty.
Matrix<float> extract_patches(const ImageView& image, const MatrixView<Index>& corners, int size,
                              float noise, const MatrixView<float>& whitening);

}  // namespace sightkit
