// Builds an index. search.cpp searches it.
#include "sightkit/distance/index.h"

#include "sightkit/distance/coded_filter.h"
#include "sightkit/distance/kd_tree.h"
#include "sightkit/distance/top_k.h"
#include "sightkit/parallel/pool.h"

namespace sightkit {
namespace {

// Narrower rows are as quick to sum in float32 as to round.
constexpr Index kNarrowestCoded = 8;
constexpr Index kMostCells = 1 << 20;

// A tree is tried on a few of its own rows, and kept if each needs less than one leaf for this many
// rows: in the time of a leaf, a sweep gets through as many.
constexpr Index kRowsPerLeafVisit = 600, kTrials = 16, kTrialNeighbors = 8, kRowsPerSample = 16;

// The leaves that a query among uniform rows needs. A tree is not tried if even a tenth is too
// many.
double expected_leaves(Index width) { return 2 * std::pow(1.6, double(width)); }

Index block_rows(Index width) {
  return std::min(kMostBlockRows, round_up(divide_up(kBlockBytes, width), Scores::kGroup));
}

const Rows& filled(const Rows& base) {
  require(base.count() > 0 && base.width() > 0, "the index needs at least one row and column");
  return base;
}

}  // namespace

SearchIndex::SearchIndex(const Rows& base, Metric metric, Element expected,
                         std::span<const Index> cells)
    : base_(filled(base)),
      metric_(metric),
      expected_(expected),
      space_(metric, base, base.element() == Element::uint8 || expected == Element::uint8),
      built_for_(base.count()) {
  if (cells.empty()) plant_tree();
  append(tree_ ? base.count() : 0, cells);
}

void SearchIndex::plant_tree() {
  const double most_leaves = double(base_.count()) / kRowsPerLeafVisit;
  const double expected = expected_leaves(base_.width());
  if (!KdTree::suits(space_) || most_leaves < std::max(4.0, expected / 10)) return;
  const auto leaves_per_query = [&](const KdTree& tree, const Rows& rows) {
    const ExactDistance exact(metric_, rows, rows);
    Index leaves = 0, measured = 0;
    for (Index trial = 0; trial < kTrials; ++trial) {
      const Index i = trial * rows.count() / kTrials;
      TopK reducer({&exact, &rows, rows[i], space_.reach(rows, i), nullptr, &measured},
                   kTrialNeighbors);
      leaves += tree.search(space_, rows, i, reducer);
    }
    return double(leaves) / kTrials;
  };
  // In doubt, a sample's tree shows cheaply whether the rows lie in fewer dimensions than they
  // have.
  if (expected > most_leaves) {
    std::vector<Index> ids(base_.count() / kRowsPerSample);
    for (Index i = 0; i < std::ssize(ids); ++i) ids[i] = i * kRowsPerSample;
    const Rows sample = base_.select(ids);
    if (leaves_per_query(KdTree(space_, sample), sample) > most_leaves / 2) return;
  }
  auto tree = std::make_shared<const KdTree>(space_, base_);
  if (leaves_per_query(*tree, base_) <= most_leaves) tree_ = std::move(tree);
}

// Puts the rows from `first` on into blocks. A cell's last block is made again if it has room.
void SearchIndex::append(Index first, std::span<const Index> cells) {
  require(cells.empty() || std::ssize(cells) == base_.count(), "each row needs a cell");
  const Index rows = block_rows(base_.width());
  std::vector<Block*> fresh, open;
  for (Index id = first; id < base_.count(); ++id) {
    const Index c = cells.empty() ? 0 : cells[id];
    require(c >= 0 && c < kMostCells, "a cell's number is out of range");
    if (c >= std::ssize(cells_)) cells_.resize(c + 1);
    if (c >= std::ssize(open)) open.resize(c + 1);
    if (!open[c] || open[c]->count() == rows) {
      auto block = std::make_shared<Block>();
      if (Cell& cell = cells_[c]; !cell.empty() && cell.back()->count() < rows) {
        block->ids = cell.back()->ids;
        cell.pop_back();
      }
      fresh.push_back(open[c] = block.get());
      cells_[c].push_back(std::move(block));
    }
    open[c]->ids.push_back(id);
  }
  const Index width = base_.width();
  if (space_.is_euclidean() && width >= kNarrowestCoded && width <= kWidestByteRow) {
    parallel_for(std::ssize(fresh), [&](Index b) { encode_block(space_, base_, *fresh[b]); });
  }
}

SearchIndex SearchIndex::extended(const Rows& base, std::span<const Index> cells) const {
  require(base.count() >= base_.count() && base.width() == base_.width(),
          "the new rows must follow the old");
  // Rows outside a tree are all swept, so they may be few. Otherwise only the centre grows stale.
  const Index allowed = tree_ ? built_for_ / 32 + kMostBlockRows : built_for_;
  if (base.count() > built_for_ + allowed || base.element() != base_.element() ||
      !space_.holds(base.slice(base_.count(), base.count()))) {
    return SearchIndex(base, metric_, expected_, cells);
  }
  SearchIndex result = *this;
  result.base_ = base;
  result.append(base_.count(), cells);
  return result;
}

}  // namespace sightkit
