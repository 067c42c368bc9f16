#include "sightkit/distance/sum_filter.h"

#include "sightkit/distance/tile.h"

namespace sightkit {
namespace {

// Wide rows are summed in slices, and a slice of the block should serve many queries.
Index batch_for(Index width) { return width > 256 ? SumFilter::kLargestBatch : kTileRows; }

// The distance of an embedded row from the origin.
float length(Term term, const Eigen::Ref<const Eigen::RowVectorXf>& row) {
  if (term == Term::squared_difference) return row.norm();
  if (term == Term::largest_difference) return row.lpNorm<Eigen::Infinity>();
  return term == Term::chi2 ? std::sqrt(row.sum()) : row.lpNorm<1>();
}

}  // namespace

SumBounds SumBounds::of_floats(const Space& space, const float* query) {
  const Eigen::Map<const Eigen::RowVectorXf> row(query, space.width());
  // Panels sums at most 512 columns in a row before it adds the slices up.
  const Index roundings = 10 + std::min<Index>(space.width(), 512) + space.width() / 256;
  // A base row is no longer than the query plus their distance, so this covers its rounding too.
  const float error = 2 * FLT_EPSILON * length(space.term(), row) + float(Space::kSmallest);
  const bool is_far = row.lpNorm<Eigen::Infinity>() > Space::kFurthestQuery;
  return {FLT_EPSILON * float(roundings), is_far ? kInfinity<float> : error,
          space.is_euclidean() || space.term() == Term::chi2};
}

SumFilter::SumFilter(const Space& space, const Rows& base, const Rows& queries)
    : space_(space),
      base_(base),
      in_bytes_(space.keeps_bytes() && Panels::working_type(space.term(), queries, base,
                                                            Element::float32) == Element::uint8),
      scores_(std::min(batch_for(base.width()), queries.count()), kMostBlockRows + Scores::kLanes),
      bounds_(queries.count(), {2 * FLT_EPSILON, 0, space.is_euclidean()}) {
  if (in_bytes_) {
    query_bytes_ = queries.to_matrix<std::uint8_t>();
    return;
  }
  query_floats_.resize(queries.count(), space.width());
  space.embed(queries, Role::query, query_floats_.data(), space.width());
  for (Index i = 0; i < queries.count(); ++i) {
    bounds_[i] = SumBounds::of_floats(space, &query_floats_(i, 0));
  }
}

void SumFilter::open(const Block& block) {
  if (in_bytes_) {
    panels_ = Panels(space_.term(), Element::uint8, base_.select(block.ids));
    return;
  }
  block_floats_.resize(block.count(), space_.width());
  space_.embed(base_.select(block.ids), Role::base, block_floats_.data(), space_.width());
  panels_ = Panels(space_.term(), Element::float32, block_floats_);
}

void SumFilter::score(std::span<const Index> batch) {
  const Rows queries = in_bytes_ ? Rows(query_bytes_) : Rows(query_floats_);
  panels_.sums(queries.select(batch), scores_.data(), scores_.cols());
  const Index count = panels_.count();
  scores_.block(0, count, batch.size(), round_up(count, Scores::kGroup) - count)
      .setConstant(kInfinity<float>);
}

}  // namespace sightkit
