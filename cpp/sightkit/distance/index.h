// Exact search among base rows.
//
// A filter bounds the distance from each query to each row, block by block, and only the rows that
// the bounds cannot rule out have their distance computed as metric.h defines it. The answer is
// therefore that of a direct float64 computation, whatever the filter, batch or thread count.
#pragma once

#include <vector>

#include "sightkit/distance/block.h"
#include "sightkit/distance/metric.h"
#include "sightkit/distance/space.h"

namespace sightkit {

class SearchIndex {
 public:
  // `base` must outlive the index. Queries may have any type; `expected` only tunes the codes.
  SearchIndex(const Rows& base, Metric metric, Element expected);

  const Rows& base() const { return base_; }

  // The id of the nearest row to each query.
  void nearest(const Rows& queries, Index* ids) const;

  // The same for the Euclidean metric, faster when `ids` and `distances` come in holding a near row
  // and its exact distance; an id of -1 holds none. `runner_up` receives a lower bound on the
  // distance to every other row.
  void improve_nearest(const Rows& queries, Index* ids, double* distances, double* runner_up) const;

 private:
  template <class Make, class Take>
  void search(const Rows& queries, Make make, Take take) const;

  Rows base_;
  Metric metric_;
  Space space_;
  bool has_codes_;
  std::vector<Block> blocks_;
};

}  // namespace sightkit
