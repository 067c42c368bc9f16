// How many pixels have each pair of values in two label maps.
#pragma once

#include <vector>

#include "sightkit/rows.h"

namespace sightkit {

using LabelMaps = std::vector<MatrixView<std::uint8_t>>;

// 256 x 256, over all the pairs of maps. Maps hold long runs, so those are counted whole.
Matrix<Index> count_confusion(const LabelMaps& truth, const LabelMaps& predicted);

}  // namespace sightkit
