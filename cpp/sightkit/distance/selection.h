// The k nearest of rows whose distances are all known.
#pragma once

#include <vector>

#include "sightkit/distance/probe.h"

namespace sightkit {

// Moves the `k` nearest to the front, in order.
void sort_nearest(std::span<Neighbor> rows, Index k);

// The same from the distance of every id, with its working memory kept from call to call.
class Selection {
 public:
  explicit Selection(Index count);

  // `removed` is as in SearchScope.
  std::span<const Neighbor> nearest(const double* distances, std::span<const std::uint8_t> removed,
                                    Index k);

 private:
  std::vector<Neighbor> rows_;
  Array<float> rounded_;
};

}  // namespace sightkit
