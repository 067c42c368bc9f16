// Exact search among base rows.
//
// A filter bounds the distance from each query to each row, block by block, and only the rows that
// the bounds cannot rule out have their distance computed as metric.h defines it. The answer is
// therefore that of a direct float64 computation, whatever the filter, batch or thread count.
// Equal distances go to the lower id. An index never changes, so any number of threads may search
// it.
#pragma once

#include <memory>
#include <vector>

#include "sightkit/distance/block.h"
#include "sightkit/distance/metric.h"
#include "sightkit/distance/space.h"

namespace sightkit {

class KdTree;

// What a search may pass over.
struct SearchScope {
  std::span<const std::uint8_t> removed;  // Empty, or not zero for each row to leave out.
  // Empty, or for each query equally many distinct cells to search, the likeliest first.
  std::span<const Index> cells;
};

struct NeighborTable {
  Matrix<double> distances;
  Matrix<Index> ids;  // -1 where the scope holds too few rows.
};

struct NeighborLists {
  Array<double> distances;
  Array<Index> ids;
  Array<Index> starts;  // Query i has the entries from starts[i] up to starts[i + 1].
};

class SearchIndex {
 public:
  // `base` must outlive the index. Queries may have any type; `expected` only tunes the codes.
  // `cells` is empty, or gives each row the number of its cell.
  SearchIndex(const Rows& base, Metric metric, Element expected, std::span<const Index> cells = {});

  // An index of `base`, which begins with this one's rows. They share what was computed for those.
  SearchIndex extended(const Rows& base, std::span<const Index> cells = {}) const;

  const Rows& base() const { return base_; }

  // The id of the nearest row to each query.
  void nearest(const Rows& queries, Index* ids) const;

  // The same for the Euclidean metric, faster for what comes in: `ids` and `distances` hold a near
  // row and its exact distance, or -1 and infinity. `bounds` holds, for each query and cell, a
  // distance that no other row of the cell undercuts. All three are brought up to date. It runs on
  // the calling thread.
  void improve_nearest(const Rows& queries, std::span<const Index> cells, Index* ids,
                       double* distances, float* const* bounds) const;

  NeighborTable top_k(const Rows& queries, Index k, const SearchScope& scope) const;

  NeighborLists within(const Rows& queries, double radius, const SearchScope& scope) const;

 private:
  using Cell = std::vector<std::shared_ptr<const Block>>;

  void plant_tree();
  NeighborTable top_k_of_all(const Rows& queries, Index k, const SearchScope& scope) const;
  void append(Index first, std::span<const Index> cells);

  // `k` is the number of rows that each query keeps, or 1 if that is not known.
  template <class Make, class Take>
  void search(const Rows& queries, const SearchScope& scope, Index k, Make make, Take take) const;

  Rows base_;
  Metric metric_;
  Element expected_;
  Space space_;
  Index built_for_;  // The number of rows that chose the space, and that any tree holds.
  std::shared_ptr<const KdTree> tree_;
  std::vector<Cell> cells_;
};

// The k nearest among each query's own candidates, which must be distinct. Those below 0 are none.
NeighborTable rerank(const Rows& base, Metric metric, const Rows& queries,
                     const MatrixView<Index>& candidates, Index k);

}  // namespace sightkit
