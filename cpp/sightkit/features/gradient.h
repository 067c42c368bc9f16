// Gradients of a row of pixels, in polar form.
#pragma once

#include <cfloat>
#include <numbers>

#include "sightkit/rows.h"
#include "sightkit/simd/vector.h"

namespace sightkit {

// The angle of (x, y) in turns, from 0 to 1, growing from +x towards +y. Within 2e-6 turns.
SIGHTKIT_INLINE inline simd::Floats turns_of(simd::Floats x, simd::Floats y) {
  const simd::Floats across = simd::abs(x), down = simd::abs(y);
  const simd::Floats t = simd::min(across, down) / (simd::max(across, down) + FLT_MIN), u = t * t;
  // The arc tangent on [0, 1]: Abramowitz and Stegun, formula 4.4.47.
  const simd::Floats radians =
      t * (0.9998660f + u * (-0.3302995f + u * (0.1801410f + u * (-0.0851330f + u * 0.0208351f))));
  simd::Floats turns = radians * (0.5f * std::numbers::inv_pi_v<float>);
  turns = down > across ? 0.25f - turns : turns;
  turns = x < 0 ? 0.5f - turns : turns;
  return y < 0 ? 1 - turns : turns;
}

}  // namespace sightkit
