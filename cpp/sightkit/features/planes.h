// An image whose rows are made on demand, so that a resized one need never exist whole.
#pragma once

#include <functional>

#include "sightkit/features/image.h"

namespace sightkit {

struct Planes {
  Index height, width;
  int count;  // One, or three.
  // Writes one row of one plane, and may round it up to whole registers.
  std::function<void(Index y, int plane, float* out)> read;
};

inline Planes planes_of(const ImageView& image, Colour colour = Colour::strongest) {
  const int count = colour == Colour::strongest ? image.channels : 1;
  const int first = int(colour == Colour::strongest ? Colour::red : colour);
  return {image.height, image.width, count,
          [=](Index y, int plane, float* out) { image.read(y, Colour(first + plane), out); }};
}

}  // namespace sightkit
