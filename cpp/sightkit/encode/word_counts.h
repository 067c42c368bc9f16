// Descriptors to a histogram of visual words.
#pragma once

#include "sightkit/distance/index.h"
#include "sightkit/encode/pyramid.h"

namespace sightkit {

// For each cell of the pyramid, how many of its descriptors have each word as their nearest.
// `xy` holds a position for each descriptor, and may be empty if the pyramid has one cell.
Matrix<float> count_words(const SearchIndex& vocabulary, const Rows& descriptors,
                          const MatrixView<float>& xy, const SpatialPyramid& pyramid);

}  // namespace sightkit
