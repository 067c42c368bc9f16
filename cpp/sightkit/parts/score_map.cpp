#include "sightkit/parts/score_map.h"

#include <cmath>
#include <sstream>

namespace sightkit {

template <class Real>
void check_scores(const ScoreMap<const Real>& scores, const char* name, Index number) {
  // A sum that is below +infinity has no bad term.
  const bool is_packed = scores.stride == scores.columns;
  if (is_packed && as_array(scores.values, scores.rows * scores.columns).sum() < kInfinity<Real>)
    return;
  for (Index y = 0; y < scores.rows; ++y) {
    const Real *row = scores.row(y), *end = row + scores.columns;
    const Real* bad =
        std::find_if_not(row, end, [](Real score) { return score < kInfinity<Real>; });
    if (bad == end) continue;
    std::ostringstream message;
    message << name << " has " << (std::isnan(*bad) ? "NaN" : "+inf") << " in map " << number
            << " at x=" << bad - row << ", y=" << y << "; a score must be finite or -inf";
    throw std::invalid_argument(message.str());
  }
}

void check_spring(const Spring& spring) {
  constexpr double kStiffest = 1e20;
  const auto [ax, bx, ay, by] = spring;
  const auto fits = [](double a, double b) {
    return a >= 0 && a <= kStiffest && std::abs(b) <= kStiffest;
  };
  if (fits(ax, bx) && fits(ay, by)) return;
  std::ostringstream message;
  message << "a spring (ax, bx, ay, by) must have ax and ay of at least 0, and no magnitude above "
          << kStiffest << ", not (" << ax << ", " << bx << ", " << ay << ", " << by << ")";
  throw std::invalid_argument(message.str());
}

template void check_scores(const ScoreMap<const float>&, const char*, Index);
template void check_scores(const ScoreMap<const double>&, const char*, Index);

}  // namespace sightkit
