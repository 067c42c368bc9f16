// Euclidean distances to a base so small that bounding them would cost more than computing them.
//
// The register tile spreads base rows over its lanes, which a few colours or clusters do not fill.
// Here the lanes hold queries. All is summed in float64, column after column.
#pragma once

#include "sightkit/rows.h"

namespace sightkit {

class FewRows {
 public:
  static bool suits(Index count, Index width);

  explicit FewRows(const Rows& base) : base_(base.to_matrix<double>()) {}

  // Row j has the squared distances of the queries to base row j, and then padding.
  template <class Real>
  void squares(const Rows& queries, Matrix<Real>& out) const;

  // For each query: the nearest row, or of several the first; its distance; and that of the next
  // nearest. The last two may both be null. Both functions run on the calling thread.
  void nearest(const Rows& queries, Index* ids, double* distances, double* runners_up) const;

 private:
  Matrix<double> base_;
};

}  // namespace sightkit
