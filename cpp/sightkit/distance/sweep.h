// Takes a chunk of queries through blocks of base rows, each time by the cheapest filter that
// works.
#pragma once

#include <optional>

#include "sightkit/distance/coded_filter.h"
#include "sightkit/distance/probe.h"
#include "sightkit/distance/sum_filter.h"
#include "sightkit/parallel/pool.h"

namespace sightkit {

template <class Reducer>
class Sweep {
 public:
  // make(i, probe) gives the reducer of query i. With `prefers_sums`, codes serve only where few
  // queries meet a block.
  template <class Make>
  Sweep(const Space& space, const ExactDistance& exact, const Rows& base,
        const std::uint8_t* removed, const Rows& queries, bool prefers_sums, Make make)
      : space_(space), base_(base), queries_(queries), prefers_sums_(prefers_sums) {
    reducers_.reserve(queries.count());
    for (Index i = 0; i < queries.count(); ++i) {
      const Probe probe{&exact, &base, queries[i], space.reach(queries, i), removed, &measured_};
      reducers_.push_back(make(i, probe));
    }
  }
  Sweep(const Sweep&) = delete;

  Reducer& operator[](Index i) { return reducers_[i]; }

  // Offers the block to the queries in `who`.
  void visit(const Block& block, Ids who) {
    checkpoint();
    const bool codes_pay =
        !prefers_sums_ && measured_ <= kFreeMeasures * queries_.count() + pairs_ / kPairsPerMeasure;
    const bool is_worth_packing = std::ssize(who) >= kFewestToPack;
    if (block.codes.size() > 0 && (codes_pay || !is_worth_packing)) {
      if (!coded_) coded_.emplace(space_, queries_);
      run(*coded_, block, who);
    } else if (is_worth_packing) {
      if (!summed_) summed_.emplace(space_, base_, queries_);
      run(*summed_, block, who);
    } else {
      for (const Index id : block.ids) {
        for (const Index i : who) reducers_[i].offer(id);
      }
    }
    pairs_ += block.count() * std::ssize(who);
  }

 private:
  // Packing a block for fewer queries than this costs more than measuring its rows.
  static constexpr Index kFewestToPack = 6;
  // The 8-bit filter gives way once it needs an exact distance for one pair in this many.
  static constexpr Index kPairsPerMeasure = 24, kFreeMeasures = 4;

  // Glancing at several queries' scores before acting on any lets the processor overlap the scans.
  template <class Filter>
  void run(Filter& filter, const Block& block, Ids who) {
    filter.open(block);
    typename Reducer::Glance glances[Filter::kLargestBatch];
    for (std::size_t first = 0; first < who.size(); first += filter.batch()) {
      const Ids batch =
          who.subspan(first, std::min<std::size_t>(filter.batch(), who.size() - first));
      filter.score(batch);
      for (std::size_t r = 0; r < batch.size(); ++r)
        glances[r] = reducers_[batch[r]].glance(block.ids, filter.scores(r));
      for (std::size_t r = 0; r < batch.size(); ++r) {
        reducers_[batch[r]].offer(block.ids, filter.bounds(batch[r]), filter.scores(r), glances[r]);
      }
    }
  }

  const Space& space_;
  const Rows& base_;
  Rows queries_;
  bool prefers_sums_;
  std::vector<Reducer> reducers_;
  std::optional<CodedFilter> coded_;
  std::optional<SumFilter> summed_;
  Index measured_ = 0, pairs_ = 0;
};

}  // namespace sightkit
