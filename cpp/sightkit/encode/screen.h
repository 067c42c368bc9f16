// Picks by 8-bit products the components of a mixture that can matter for a descriptor.
//
// It takes the place of the float product in posteriors.h. Each score is widened by a few times its
// expected rounding error, not by the worst case, so a component whose posterior is barely above
// the least that counts can be missed. The posteriors of those that are picked are computed
// directly.
#pragma once

#include <optional>

#include "sightkit/cluster/mixture.h"
#include "sightkit/cluster/moments.h"
#include "sightkit/distance/code_panels.h"

namespace sightkit {

class Screen {
 public:
  explicit Screen(const Mixture& mixture);

  // For padded rows: the components whose log-odds against the likeliest seem to be within
  // `window`.
  void pick(const Matrix<float>& rows, float window, std::vector<Share>& candidates) const;

 private:
  Array<float> origin_, per_unit_;            // Of each column, padded.
  Array<float> constants_, steps_, lengths_;  // Of each component's factors, padded.
  std::optional<CodePanels> panels_;
};

}  // namespace sightkit
