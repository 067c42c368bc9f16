// The images that feature extractors read.
#pragma once

#include "sightkit/rows.h"

namespace sightkit {

// One value for each pixel. In a grey image the three primaries are equal and the opponents zero.
enum class Colour {
  grey,  // Luma, by ITU-R BT.601.
  red,
  green,
  blue,
  red_green,    // (R - G) / 2
  yellow_blue,  // (R + G - 2 B) / 4
  strongest,    // For gradients only: whichever primary changes most.
};

// Sixteen-bit fractions that sum to 1, so that a grey picture stored as RGB gives the same values.
inline constexpr int kLuma[3] = {19595, 38470, 7471};

// Rows of 8-bit pixels without padding, grey or interleaved RGB. Does not own them.
struct ImageView {
  const std::uint8_t* pixels;
  Index height, width;
  int channels;

  const std::uint8_t* row(Index y) const { return pixels + y * width * channels; }

  void read(Index y, Colour colour, float* out) const {
    constexpr int kOne = 1 << 16;
    constexpr int kWeights[][3] = {{kLuma[0], kLuma[1], kLuma[2]},
                                   {kOne, 0, 0},
                                   {0, kOne, 0},
                                   {0, 0, kOne},
                                   {kOne / 2, -kOne / 2, 0},
                                   {kOne / 4, kOne / 4, -kOne / 2}};
    const auto [r, g, b] = kWeights[int(colour)];
    const std::uint8_t* in = row(y);
    if (const Index count = width; channels == 1) {
      for (Index x = 0; x < count; ++x) out[x] = float(in[x]) * float((r + g + b) / kOne);
    } else {
      for (Index x = 0; x < count; ++x) {
        out[x] = float(r * in[3 * x] + g * in[3 * x + 1] + b * in[3 * x + 2]) / kOne;
      }
    }
  }

  Matrix<float> plane(Colour colour) const {
    Matrix<float> values(height, width);
    for (Index y = 0; y < height; ++y) read(y, colour, &values(y, 0));
    return values;
  }
};

}  // namespace sightkit
