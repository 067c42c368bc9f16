// Carries regions that were found in a shrunk image back to the image, and onto its edges.
//
// This is joint bilateral upsampling of labels (Kopf, Cohen, Lischinski and Uyttendaele 2007). A
// pixel goes to the region r with the largest
//
//   share(r) / (tolerance + |pixel - colour(r)|^2),
//
// where share(r) is the region's indicator in the small map, blurred by [1 2 1] / 4 each way and
// interpolated bilinearly. So a border moves by less than two pixels of the small map, and where
// colours do not tell regions apart it is a smooth curve. Of equals, the lowest number wins.
#pragma once

#include "sightkit/features/image.h"

namespace sightkit {

// `colours` has a row for each region, with the image's channels.
Matrix<std::int32_t> snap_regions(const ImageView& image, const MatrixView<std::int32_t>& regions,
                                  const MatrixView<float>& colours, float tolerance);

}  // namespace sightkit
