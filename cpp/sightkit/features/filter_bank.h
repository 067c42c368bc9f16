// Responses to Gaussians and their derivatives, the raw material of textons (Leung and Malik 2001).
#pragma once

#include <optional>

#include "sightkit/features/image.h"

namespace sightkit {

// The derivatives at a point are scaled together to the length log(1 + length / contrast), and the
// smoothed values are divided by `tone`.
struct Compression {
  float contrast, tone;
};

// One row for each pixel (step / 2 + step i, step / 2 + step j), row after row. For each scale it
// holds the grey image's smoothed value and its derivatives by x, y, xx, xy and yy, each times the
// scale to its order; then, if `with_colour`, the two smoothed opponent colours. All are in grey
// levels. Filters end at three times their scale, and beyond its edge the image repeats the edge.
Matrix<float> filter_bank(const ImageView& image, std::span<const double> scales, int step,
                          bool with_colour, std::optional<Compression> compression);

}  // namespace sightkit
