// The images that feature extractors read.
#pragma once

#include "sightkit/rows.h"

namespace sightkit {

// Rows of 8-bit pixels without padding, grey or interleaved RGB. Does not own them.
struct ImageView {
  const std::uint8_t* pixels;
  Index height, width;
  int channels;

  const std::uint8_t* row(Index y) const { return pixels + y * width * channels; }

  // Writes the luma of one row (ITU-R BT.601), from 0 to 255.
  void read_grey(Index y, float* out) const {
    const std::uint8_t* in = row(y);
    const Index count = width;
    if (channels == 1) {
      for (Index x = 0; x < count; ++x) out[x] = in[x];
    } else {
      // In integers, so that a grey picture stored as RGB gives the very same values.
      for (Index x = 0; x < count; ++x) {
        out[x] = float(19595 * in[3 * x] + 38470 * in[3 * x + 1] + 7471 * in[3 * x + 2]) / 65536;
      }
    }
  }
};

}  // namespace sightkit
