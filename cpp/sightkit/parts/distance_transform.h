// The generalised distance transform: for each place, the best score that a spring can move to.
// It is separable: rows first and then columns, a strip of either at a time. The time is linear in
// the places, whatever the scores, the spring and the reach.
#pragma once

#include <optional>

#include "sightkit/parts/score_map.h"

namespace sightkit {

// best(p) = the largest scores(anchor of p + d) - cost(d), over |dx| and |dy| up to `reach`.
// With a `bias`, that and the bias are added to best(p) instead.
template <class Real>
void best_moves(const ScoreMap<const Real>& scores, const Spring& spring, const Anchor& anchor,
                Index reach, const ScoreMap<Real>& best, std::optional<Real> bias = {});

// The same for `count` maps like `first` that follow each other, each place being its own anchor.
// There is one spring or one for each map. `argmax` gets the (x, y) of each best place: of equals
// the first in reading order, and p itself where the best is -infinity.
template <class Real>
void distance_transform(const ScoreMap<const Real>& first, Index count,
                        std::span<const Spring> springs, Index reach, Real* best,
                        std::int32_t* argmax);

}  // namespace sightkit
