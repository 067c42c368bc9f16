// Bounds on Euclidean distances from 8-bit dot products.
//
// An embedded row is rounded to s(x) times signed 8-bit codes, which moves it by e(x). With D the
// distance of the rounded rows, the true distance lies within D +- (e(x) + e(y)). So a row can be
// within T - e(x) of the query only if D <= T + e(y). Because (T + e)^2 <= (1 + a) T^2 +
// (1 + 1/a) e^2 for every a > 0, the row's share of that test moves into its norm, and the tile
// compares with one threshold for all rows. A row that rounds badly weakens no bound but its own.
// In many dimensions a neighbour may be further away than the centre is, and then a second bound is
// tighter: the true norms are known, and only the product is in doubt, by e(x) |y| + |x| e(y).
// Rows of uint8 are their own codes, with e = 0.
#pragma once

#include <cmath>
#include <span>
#include <vector>

#include "sightkit/distance/block.h"
#include "sightkit/distance/ops.h"
#include "sightkit/distance/scores.h"
#include "sightkit/distance/space.h"
#include "sightkit/distance/tile.h"

namespace sightkit {

// Fills the codes of the rows that `block.ids` names.
void encode_block(const Space& space, const Rows& base, Block& block);

struct Coding {
  float step;
  float norm;  // Squared, of the rounded row.
  float error;
  std::int32_t bias;
  float excess = 0;  // What the true squared norm exceeds `norm` by.
};

class CodedBounds {
 public:
  static constexpr double kShare = 1.0 / 64;  // a: tight where e is this share of a distance.
  static constexpr double kRounding = 1.0 / (1 << 20);  // Of a score, relative to both norms.

  CodedBounds(const Block& block, const Coding& query)
      : block_(block), query_(query), growth_(block.is_lossless ? 1 : 1 + kShare) {}

  // Rows that score above this are further than `limit`.
  float cut(double limit) const {
    const double reach = limit + query_.error;
    return as_cut(growth_ * reach * reach - query_.norm * (1 - kRounding));
  }

  // No row with this score or a higher one is nearer than the result.
  double floor(float score) const {
    const double square =
        (score + query_.norm * (1 - kRounding)) * (block_.is_lossless ? 1 : 1 / (1 + kShare));
    return std::max(0.0, std::sqrt(std::max(0.0, square)) - query_.error);
  }

  Interval interval(float score, Index j) const {
    const float penalty = block_.penalties[j], error = query_.error + block_.errors[j];
    const float middle = score + penalty + query_.norm;
    const float norm = block_.offsets[j] + penalty;
    const float doubt = float(2 * kRounding) * (query_.norm + norm + penalty);
    const Interval first{std::sqrt(std::max(0.f, middle - doubt)) - error,
                         std::sqrt(middle + doubt) + error};
    if (block_.excesses.size() == 0 || !(error < Space::kLargest)) return first;
    const float x = std::sqrt(query_.norm + doubt), y = std::sqrt(norm + doubt);
    const float centre = middle + query_.excess + block_.excesses[j];
    const float reach = 2 * (query_.error * y + (x + query_.error) * block_.errors[j]) + 2 * doubt +
                        0.002f * error * (x + y + error);
    return {std::max(first.low, std::sqrt(std::max(0.f, centre - reach))),
            std::min(first.high, std::sqrt(centre + reach))};
  }

 private:
  const Block& block_;
  Coding query_;
  double growth_;
};

// A filter opens a block, and then scores batches of its queries against it.
class CodedFilter {
 public:
  static constexpr int kLargestBatch = kTileRows;

  CodedFilter(const Space& space, const Rows& queries);

  Index batch() const { return kLargestBatch; }
  void open(const Block& block) { block_ = &block; }
  void score(std::span<const Index> batch);
  Scores scores(Index place_in_batch) { return {&scores_(place_in_batch, 0), block_->count()}; }
  CodedBounds bounds(Index query) const { return {*block_, codings_[query]}; }

 private:
  const Block* block_ = nullptr;
  PanelLayout<ops::CodeProduct> layout_;
  Matrix<ops::CodeProduct::Operand> codes_;
  std::vector<Coding> codings_;
  Matrix<float> scores_;
};

}  // namespace sightkit
