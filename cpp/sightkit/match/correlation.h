// Normalised correlation of a template with an image (Lewis, "Fast Template Matching", 1995).
//
// With each channel's mean taken from the template t and from the window w under it,
//
//     score = t.w / (|t| |w|),  or 0 where either is flat.
//
// As t sums to zero, t.w needs no window means, and is one correlation. It is done by FFT, on two
// tiles at once as the real and the imaginary part. |w| comes from exact sums: in floats it would
// be rounding noise on flat areas, and dividing by that gives high scores where there is nothing.
#pragma once

#include "sightkit/features/image.h"

namespace sightkit {

// Throws unless the template has the image's channels and fits in it.
void check_fit(const ImageView& image, const ImageView& pattern);

// Fills a row for each y and a column for each x at which the template's top left pixel can lie.
void match_template(const ImageView& image, const ImageView& pattern, float* scores);

}  // namespace sightkit
