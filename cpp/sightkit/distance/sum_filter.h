// Bounds on distances from sums in float32, or in integers where both sides hold bytes.
//
// This serves the metrics that no dot product gives, and Euclidean data that 8 bits cannot resolve.
// Differences are summed directly, so the error is a share of the distance itself, plus what the
// query's rounding to float32 adds. A block is packed when it is visited: nothing is stored.
#pragma once

#include <cmath>
#include <span>

#include "sightkit/distance/block.h"
#include "sightkit/distance/scores.h"
#include "sightkit/distance/space.h"

namespace sightkit {

struct SumBounds {
  float share;      // The relative error of a distance.
  float error;      // The absolute error.
  bool is_squared;  // Whether a score is the square of a distance.

  // For sums in float32 with an embedded query.
  static SumBounds of_floats(const Space& space, const float* query);

  // The three have the meanings of CodedBounds.
  float cut(double limit) const {
    const double reach = (limit + error) / (1 - share);
    return as_cut(is_squared ? reach * reach : reach);
  }

  double floor(float score) const { return std::max(0.f, interval(score, 0).low); }

  Interval interval(float score, Index) const {
    constexpr float kMayBeClamped = 1e-8f * Space::kLargest;
    const float distance = is_squared ? std::sqrt(score) : score;
    return {distance * (1 - share) - error,
            distance < kMayBeClamped ? distance * (1 + share) + error : kInfinity<float>};
  }
};

// Has the interface of CodedFilter.
class SumFilter {
 public:
  static constexpr int kLargestBatch = 48;

  SumFilter(const Space& space, const Rows& base, const Rows& queries);

  Index batch() const { return scores_.rows(); }
  void open(const Block& block);
  void score(std::span<const Index> batch);
  Scores scores(Index place_in_batch) { return {&scores_(place_in_batch, 0), panels_.count()}; }
  SumBounds bounds(Index query) const { return bounds_[query]; }

 private:
  const Space& space_;
  Rows base_;
  bool in_bytes_;
  Matrix<std::uint8_t> query_bytes_;
  Matrix<float> query_floats_, block_floats_, scores_;
  std::vector<SumBounds> bounds_;
  Panels panels_;
};

}  // namespace sightkit
