// Searches an index: shares the queries and the blocks out among the threads.
#include <atomic>
#include <numeric>
#include <utility>

#include "sightkit/distance/few_rows.h"
#include "sightkit/distance/index.h"
#include "sightkit/distance/kd_tree.h"
#include "sightkit/distance/nearest.h"
#include "sightkit/distance/selection.h"
#include "sightkit/distance/sweep.h"
#include "sightkit/distance/top_k.h"
#include "sightkit/distance/within.h"

namespace sightkit {
namespace {

constexpr Index kChunkBytes = 16 << 20;    // Of the queries and reducers that one task holds.
constexpr Index kLeastTaskWork = 1 << 21;  // In pairs times columns.
constexpr Index kQueryWork = 1 << 14;      // What a query costs beside its pairs, in that unit.
constexpr Index kQueriesPerPacking = 48;   // They repay the packing of the base in float32.

// Each neighbour leaves others in doubt under the 8-bit bounds. With many, float32 is quicker.
bool sums_pay(Index rows, Index width, Index k) {
  return k > 1 && rows <= k * std::max<Index>(16, 2048 / width);
}

// No filter saves enough to pay where a good share of the rows are neighbours. Its cost for each
// query weighs most with narrow rows.
bool measures_all(Index rows, Index width, Index k) {
  return k > 1 && rows <= std::min(12 * k, 3 * k + (width < 128 ? 128 : 32));
}

// Results do not depend on how the work is cut, so this may look at the number of threads.
struct Plan {
  Index chunk;  // Queries to a task.
  Index parts;  // Tasks that share a chunk, each with a part of the blocks.

  Plan(Index queries, Index rows, Index width, Index blocks, Index bytes_per_query, bool by_cell) {
    const Index work = queries * (rows * (width + 16) + kQueryWork);
    const Index threads = std::clamp<Index>(work / kLeastTaskWork, 1, num_threads());
    // A larger chunk reads the base fewer times; a smaller one stays in the cache with it.
    const Index wanted = by_cell ? 4096 : blocks > 4 ? 1024 : blocks > 0 ? 192 : 64;
    const Index largest = std::clamp<Index>(kChunkBytes / (bytes_per_query + 4 * width), 1, wanted);
    const bool shares_blocks =
        !by_cell && blocks >= 2 * threads && queries <= std::min(largest, 48 * threads);
    parts = shares_blocks ? threads : 1;
    const Index tasks = shares_blocks ? 1 : round_up(divide_up(queries, largest), threads);
    chunk = round_up(divide_up(std::max<Index>(queries, 1), std::max<Index>(tasks, 1)), kTileRows);
  }
};

// Calls visit(cell, the queries that want it), for every query's first cell before any other, so
// that the limits are tight early.
template <class Visit>
void by_cell(const Index* wanted, Index queries, Index each, Index cells, Visit visit) {
  for (const auto& [from, to] : {std::pair<Index, Index>(0, 1), {1, each}}) {
    std::vector<Index> ends(cells + 1), who(queries * (to - from));
    const auto for_each = [&](auto use) {
      for (Index i = 0; i < queries; ++i) {
        for (Index rank = from; rank < to; ++rank) {
          if (const Index cell = wanted[i * each + rank]; cell >= 0 && cell < cells) use(cell, i);
        }
      }
    };
    for_each([&](Index cell, Index) { ++ends[cell + 1]; });
    std::partial_sum(ends.begin(), ends.end(), ends.begin());
    for_each([&](Index cell, Index i) { who[ends[cell]++] = i; });
    for (Index cell = 0, begin = 0; cell < cells; begin = ends[cell++]) {
      if (ends[cell] > begin) visit(cell, Ids(who).subspan(begin, ends[cell] - begin));
    }
  }
}

NeighborTable empty_table(Index queries, Index k) {
  require(k >= 1, "k must be at least 1");
  return {Matrix<double>(queries, k), Matrix<Index>(queries, k)};
}

void write_row(NeighborTable& table, Index i, std::span<const Neighbor> found) {
  for (Index j = 0; j < table.ids.cols(); ++j) {
    table.distances(i, j) = j < std::ssize(found) ? found[j].distance : kInfinity<double>;
    table.ids(i, j) = j < std::ssize(found) ? found[j].id : -1;
  }
}

}  // namespace

template <class Make, class Take>
void SearchIndex::search(const Rows& all_queries, const SearchScope& scope, Index k, Make make,
                         Take take) const {
  using Reducer = decltype(make(0, Probe{}));
  const ExactDistance exact(metric_, all_queries, base_);
  const Index count = all_queries.count();
  if (count == 0) return;
  const Index cells_each = std::ssize(scope.cells) / count;
  require(cells_each * count == std::ssize(scope.cells), "each query needs equally many cells");
  require(scope.removed.empty() || std::ssize(scope.removed) == base_.count(),
          "each row needs a mark of whether it is removed");
  std::vector<const Block*> blocks;
  if (cells_each == 0) {
    for (const Cell& cell : cells_) {
      for (const auto& block : cell) blocks.push_back(block.get());
    }
  }
  const Index rows = cells_each > 0
                         ? base_.count() / std::max<Index>(std::ssize(cells_), 1) * cells_each
                     : tree_ ? base_.count() - built_for_ + kMostBlockRows
                             : base_.count();
  const Index bytes_per_query = Index{sizeof(Reducer)} + (k > 1 ? TopK::bytes_for(k) : 0);
  const bool prefers_sums = count >= kQueriesPerPacking && cells_each == 0 &&
                            !space_.keeps_bytes() && sums_pay(rows, base_.width(), k);
  const Plan plan(count, rows, base_.width(), std::ssize(blocks), bytes_per_query, cells_each > 0);

  parallel_chunks(count, plan.chunk, [&](Index begin, Index end) {
    const Rows queries = all_queries.slice(begin, end);
    std::vector<Index> everyone(queries.count());
    std::iota(everyone.begin(), everyone.end(), 0);
    std::vector<std::optional<Sweep<Reducer>>> sweeps(plan.parts);
    std::atomic<Index> next_block = 0;
    parallel_for(plan.parts, [&](Index part) {
      Sweep<Reducer>& sweep = sweeps[part].emplace(
          space_, exact, base_, scope.removed.empty() ? nullptr : scope.removed.data(), queries,
          prefers_sums, [&](Index i, const Probe& probe) { return make(begin + i, probe); });
      if (tree_ && part == 0) {
        for (const Index i : everyone) tree_->search(space_, queries, i, sweep[i]);
      }
      for (Index b; (b = next_block++) < std::ssize(blocks);) sweep.visit(*blocks[b], everyone);
      if (cells_each == 0) return;
      by_cell(&scope.cells[begin * cells_each], queries.count(), cells_each, std::ssize(cells_),
              [&](Index cell, Ids who) {
                for (const auto& block : cells_[cell]) sweep.visit(*block, who);
              });
    });
    for (const Index i : everyone) {
      for (Index part = 1; part < plan.parts; ++part) (*sweeps[0])[i].absorb((*sweeps[part])[i]);
      take(begin + i, (*sweeps[0])[i]);
    }
  });
}

void SearchIndex::nearest(const Rows& queries, Index* ids) const {
  if (metric_.kind == MetricKind::euclidean && FewRows::suits(base_.count(), base_.width())) {
    const FewRows few(base_);
    const Index chunk = round_up(chunk_for(base_.count() * (base_.width() + 2) / 4), 64);
    return parallel_chunks(queries.count(), chunk, [&](Index begin, Index end) {
      few.nearest(queries.slice(begin, end), ids + begin, nullptr, nullptr);
    });
  }
  search(
      queries, {}, 1, [](Index, const Probe& probe) { return Nearest(probe, false); },
      [&](Index i, const Nearest& nearest) { ids[i] = nearest.best_id(); });
}

void SearchIndex::improve_nearest(const Rows& queries, std::span<const Index> cells, Index* ids,
                                  double* distances, float* const* bounds) const {
  const ExactDistance exact(metric_, queries, base_);
  std::vector<const Index*> entries(base_.count());
  for (const Cell& cell : cells_) {
    for (const auto& block : cell) {
      for (const Index& id : block->ids) entries[id] = &id;
    }
  }
  Sweep<Nearest> sweep(space_, exact, base_, nullptr, queries, false,
                       [&](Index i, const Probe& probe) {
                         Nearest nearest(probe, /*wants_runner_up=*/true);
                         if (ids[i] >= 0)
                           nearest.start_from({distances[i], ids[i]}, entries[ids[i]]);
                         return nearest;
                       });
  // A tree tells nothing of the rows that it passes over, so it leaves the bounds as they are.
  for (Index i = 0; tree_ && i < queries.count(); ++i) tree_->search(space_, queries, i, sweep[i]);
  std::vector<Index> who(queries.count());
  for (Index c = 0; c < std::ssize(cells_); ++c) {
    Index count = 0;
    for (Index i = 0; i < queries.count(); ++i) {
      who[count] = i;
      count += !(distances[i] < bounds[i][c]);
    }
    const Ids open(who.data(), count);
    for (const auto& block : cells_[c]) sweep.visit(*block, open);
    for (const Index i : open) {
      const Index displaced = std::exchange(ids[i], sweep[i].best_id());
      bounds[i][c] = sweep[i].take_runner_up_bound();
      if (displaced < 0 || displaced == ids[i] || cells.empty()) continue;
      bounds[i][cells[displaced]] = std::min(bounds[i][cells[displaced]], bounds[i][c]);
    }
  }
  for (Index i = 0; i < queries.count(); ++i) {
    const Neighbor best = sweep[i].best();
    ids[i] = best.id;
    distances[i] = best.distance;
  }
}

// From all the distances of a few queries at a time.
NeighborTable SearchIndex::top_k_of_all(const Rows& queries, Index k,
                                        const SearchScope& scope) const {
  NeighborTable table = empty_table(queries.count(), k);
  const Index rows = base_.count(), least = chunk_for(rows * (base_.width() + 64) / 8);
  const Index most = std::clamp<Index>(kChunkBytes / Index{sizeof(double)} / rows, 1, 48);
  const Index chunk = std::max(least, std::min(most, divide_up(queries.count(), num_threads())));
  parallel_chunks(queries.count(), chunk, [&](Index begin, Index end) {
    const Matrix<double> distances = exact_euclidean(queries.slice(begin, end), base_);
    Selection selection(rows);
    for (Index i = begin; i < end; ++i) {
      write_row(table, i, selection.nearest(&distances(i - begin, 0), scope.removed, k));
    }
  });
  return table;
}

NeighborTable SearchIndex::top_k(const Rows& queries, Index k, const SearchScope& scope) const {
  require(k <= base_.count(), "k is larger than the index");
  require(scope.removed.empty() || std::ssize(scope.removed) == base_.count(),
          "each row needs a mark of whether it is removed");
  const bool are_bytes = queries.element() == Element::uint8 && base_.element() == Element::uint8;
  if (measures_all(base_.count(), base_.width(), k) && metric_.kind == MetricKind::euclidean &&
      !are_bytes && queries.count() >= kTileRows && scope.cells.empty()) {
    return top_k_of_all(queries, k, scope);
  }
  NeighborTable table = empty_table(queries.count(), k);
  if (k == 1 && scope.removed.empty() && scope.cells.empty()) {
    search(
        queries, scope, 1, [](Index, const Probe& probe) { return Nearest(probe, false); },
        [&](Index i, const Nearest& nearest) {
          const Neighbor best = nearest.best();
          write_row(table, i, {&best, 1});
        });
  } else {
    search(
        queries, scope, k, [k](Index, const Probe& probe) { return TopK(probe, k); },
        [&](Index i, TopK& reducer) { write_row(table, i, reducer.finish()); });
  }
  return table;
}

NeighborLists SearchIndex::within(const Rows& queries, double radius,
                                  const SearchScope& scope) const {
  require(radius == radius, "the radius is not a number");
  std::vector<std::vector<Neighbor>> found(queries.count());
  search(
      queries, scope, 1, [radius](Index, const Probe& probe) { return Within(probe, radius); },
      [&](Index i, Within& reducer) { found[i] = reducer.finish(); });
  Array<Index> starts = Array<Index>::Zero(queries.count() + 1);
  for (Index i = 0; i < queries.count(); ++i) starts[i + 1] = starts[i] + std::ssize(found[i]);
  NeighborLists lists{Array<double>(starts[queries.count()]), Array<Index>(starts[queries.count()]),
                      starts};
  for (Index i = 0, at = 0; i < queries.count(); found[i++] = std::vector<Neighbor>()) {
    for (const Neighbor& row : found[i]) {
      lists.distances[at] = row.distance;
      lists.ids[at++] = row.id;
    }
  }
  return lists;
}

NeighborTable rerank(const Rows& base, Metric metric, const Rows& queries,
                     const MatrixView<Index>& candidates, Index k) {
  require(candidates.rows() == queries.count() && k <= candidates.cols(),
          "each query needs at least k candidates");
  require((candidates.array() < base.count()).all(), "a candidate is not a row");
  const ExactDistance exact(metric, queries, base);
  NeighborTable table = empty_table(queries.count(), k);
  parallel_chunks(queries.count(), chunk_for(candidates.cols() * base.width()),
                  [&](Index begin, Index end) {
                    for (Index i = begin, measured = 0; i < end; ++i) {
                      TopK reducer({&exact, &base, queries[i], {}, nullptr, &measured}, k);
                      for (Index j = 0; j < candidates.cols(); ++j) {
                        if (j + 4 < candidates.cols())
                          base.prefetch(std::max<Index>(candidates(i, j + 4), 0));
                        if (candidates(i, j) >= 0) reducer.offer(candidates(i, j));
                      }
                      write_row(table, i, reducer.finish());
                    }
                  });
  return table;
}

}  // namespace sightkit
