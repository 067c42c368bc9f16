#include "sightkit/features/gradient.h"

#include <cfloat>
#include <numbers>

namespace sightkit {
namespace {

using simd::Floats;

constexpr Index kLanes = simd::kLanes<float>;

// The angle of (x, y), within 2e-6 turns.
SIGHTKIT_INLINE inline Floats turns_of(Floats x, Floats y) {
  const Floats across = simd::abs(x), down = simd::abs(y);
  const Floats t = simd::min(across, down) / (simd::max(across, down) + FLT_MIN), u = t * t;
  // The arc tangent on [0, 1]: Abramowitz and Stegun, formula 4.4.47.
  const Floats radians =
      t * (0.9998660f + u * (-0.3302995f + u * (0.1801410f + u * (-0.0851330f + u * 0.0208351f))));
  Floats turns = radians * (0.5f * std::numbers::inv_pi_v<float>);
  turns = down > across ? 0.25f - turns : turns;
  turns = x < 0 ? 0.5f - turns : turns;
  return y < 0 ? 1 - turns : turns;
}

}  // namespace

GradientRows::GradientRows(Planes image)
    : image_(image),
      rows_(Matrix<float>::Zero(3 * image.count, round_up(image.width, kLanes) + 2 * kLanes)),
      lengths_(round_up(image.width, kLanes)),
      turns_(lengths_.size()) {}

const float* GradientRows::pixels(Index y, int plane) {
  float* row = &rows_(3 * plane + y % 3, kLanes);
  if (held_[plane][y % 3] == y) return row;
  held_[plane][y % 3] = y;
  image_.read(y, plane, row);
  // Continuing the slope makes the central difference a one-sided one.
  const Index last = image_.width - 1, inward = std::min<Index>(1, last);
  row[-1] = 2 * row[0] - row[inward];
  row[last + 1] = 2 * row[last] - row[last - inward];
  return row;
}

void GradientRows::compute(Index y) {
  const Index up = std::max<Index>(y - 1, 0), down = std::min(y + 1, image_.height - 1);
  const float per_row = 1 / float(std::max<Index>(down - up, 1));
  const float *above[3], *here[3], *below[3];
  for (int p = 0; p < image_.count; ++p) {
    above[p] = pixels(up, p), here[p] = pixels(y, p), below[p] = pixels(down, p);
  }
  for (Index x = 0, end = image_.width, planes = image_.count; x < end; x += kLanes) {
    Floats dx{}, dy{}, square = simd::broadcast(-1.f);
    for (int p = 0; p < planes; ++p) {
      const Floats across = 0.5f * (simd::load(here[p] + x + 1) - simd::load(here[p] + x - 1));
      const Floats along = per_row * (simd::load(below[p] + x) - simd::load(above[p] + x));
      const Floats length = across * across + along * along;
      dx = length > square ? across : dx;
      dy = length > square ? along : dy;
      square = simd::max(length, square);
    }
    simd::store(&lengths_[x], simd::sqrt(square));
    simd::store(&turns_[x], turns_of(dx, dy));
  }
}

}  // namespace sightkit
