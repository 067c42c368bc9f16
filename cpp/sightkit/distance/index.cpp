#include "sightkit/distance/index.h"

#include <numeric>
#include <optional>

#include "sightkit/distance/coded_filter.h"
#include "sightkit/distance/reducers.h"
#include "sightkit/distance/sum_filter.h"
#include "sightkit/parallel/pool.h"

namespace sightkit {
namespace {

// Narrower rows are as quick to sum in float32 as to round.
constexpr Index kNarrowestCoded = 8;
// Packing a block for fewer queries than this costs more than measuring its rows.
constexpr Index kFewestToPack = 8;
// The 8-bit filter gives way once it needs an exact distance for one pair in this many.
constexpr Index kPairsPerMeasure = 24;

Index block_rows(Index width) {
  return std::min(kMostBlockRows, round_up(divide_up(kBlockBytes, width), Scores::kGroup));
}

// Glancing at several queries' scores before acting on any lets the processor overlap the scans.
template <class Filter, class Reducer>
void offer_block(Filter& filter, const Block& block, std::span<const Index> who,
                 std::vector<Reducer>& reducers) {
  filter.open(block);
  typename Reducer::Glance glances[Filter::kLargestBatch];
  for (std::size_t first = 0; first < who.size(); first += filter.batch()) {
    const auto batch =
        who.subspan(first, std::min<std::size_t>(filter.batch(), who.size() - first));
    filter.score(batch);
    for (std::size_t r = 0; r < batch.size(); ++r) glances[r] = Reducer::glance(filter.scores(r));
    for (std::size_t r = 0; r < batch.size(); ++r) {
      reducers[batch[r]].offer(block, filter.bounds(batch[r]), filter.scores(r), glances[r]);
    }
  }
}

}  // namespace

SearchIndex::SearchIndex(const Rows& base, Metric metric, Element expected)
    : base_(base),
      metric_(metric),
      space_(metric, base, base.element() == Element::uint8 || expected == Element::uint8),
      has_codes_(space_.is_euclidean() && metric.kind != MetricKind::minkowski &&
                 base.width() >= kNarrowestCoded && base.width() <= kWidestByteRow) {
  require(base.count() > 0 && base.width() > 0, "the index needs at least one row and column");
  const Index rows = block_rows(base.width());
  blocks_.resize(divide_up(base.count(), rows));
  parallel_chunks(base.count(), rows, [&](Index begin, Index end) {
    Block& block = blocks_[begin / rows];
    block.ids.resize(end - begin);
    std::iota(block.ids.begin(), block.ids.end(), begin);
    if (has_codes_) encode_block(space_, base_, block);
  });
}

template <class Make, class Take>
void SearchIndex::search(const Rows& all_queries, Make make, Take take) const {
  const ExactDistance exact(metric_, all_queries, base_);
  const Index chunk = 384;
  parallel_chunks(all_queries.count(), chunk, [&](Index begin, Index end) {
    const Rows queries = all_queries.slice(begin, end);
    Index measured = 0, pairs = 0;
    std::vector<decltype(make(0, Probe{}))> reducers;
    reducers.reserve(queries.count());
    for (Index i = 0; i < queries.count(); ++i) {
      reducers.push_back(
          make(begin + i, Probe{&exact, &base_, queries[i], space_.reach(queries, i), &measured}));
    }
    std::vector<Index> who(queries.count());
    std::iota(who.begin(), who.end(), 0);
    std::optional<CodedFilter> coded;
    std::optional<SumFilter> summed;
    for (const Block& block : blocks_) {
      checkpoint();
      if (has_codes_ && measured <= 4 * queries.count() + pairs / kPairsPerMeasure) {
        if (!coded) coded.emplace(space_, queries);
        offer_block(*coded, block, who, reducers);
      } else if (std::ssize(who) >= kFewestToPack) {
        if (!summed) summed.emplace(space_, base_, queries);
        offer_block(*summed, block, who, reducers);
      } else {
        for (Index id : block.ids) {
          for (Index i : who) reducers[i].offer(id);
        }
      }
      pairs += block.count() * std::ssize(who);
    }
    for (Index i = 0; i < queries.count(); ++i) take(begin + i, reducers[i]);
  });
}

void SearchIndex::nearest(const Rows& queries, Index* ids) const {
  search(
      queries, [](Index, const Probe& probe) { return Nearest(probe, false); },
      [&](Index i, const Nearest& nearest) { ids[i] = nearest.best_id(); });
}

void SearchIndex::improve_nearest(const Rows& queries, Index* ids, double* distances,
                                  double* runner_up) const {
  search(
      queries,
      [&](Index i, const Probe& probe) {
        Nearest nearest(probe, true);
        if (ids[i] >= 0) nearest.start_from({distances[i], ids[i]});
        return nearest;
      },
      [&](Index i, const Nearest& nearest) {
        ids[i] = nearest.best_id();
        distances[i] = nearest.best().distance;
        runner_up[i] = nearest.runner_up_bound();
      });
}

}  // namespace sightkit
