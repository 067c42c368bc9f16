// The distance transform of a bounded move. Each place tries every move along y and then along x,
// a register of places at a time, which for a short reach beats any envelope.
#pragma once

#include "sightkit/parts/score_map.h"

namespace sightkit {

// best(p) = the largest scores(anchor of p + d) - cost(d), over |dx| and |dy| up to `reach`.
template <class Real>
void best_within_reach(const ScoreMap<Real>& scores, const Spring& spring, const Anchor& anchor,
                       Index reach, const ScoreMap<Real>& best);

}  // namespace sightkit
