// Greedy non-maximum suppression.
#pragma once

#include "sightkit/rows.h"

namespace sightkit {

// `boxes` are rows of (x0, y0, x1, y1), best first. A box is dropped for a better one that was
// kept, if their intersection is more than `max_overlap` of their union or `max_cover` of its own
// area. Returns for each box the best one that it was dropped for, or else itself.
//
// Kept boxes are filed in a grid, so the time grows with the boxes and not with their pairs.
Array<Index> suppress(const MatrixView<double>& boxes, double max_overlap, double max_cover);

}  // namespace sightkit
