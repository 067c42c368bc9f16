// Rows of signed 8-bit codes, packed for products with queries of such codes.
#pragma once

#include "sightkit/distance/ops.h"
#include "sightkit/distance/tile.h"

namespace sightkit {

class CodePanels {
 public:
  using Op = ops::CodeProduct;

  // A query holds this many codes, with zeros after its own.
  static Index query_width(Index width) { return round_up(width, simd::kLanes<float>); }

  explicit CodePanels(const Matrix<Op::Operand>& codes)
      : layout_(codes.cols()), count_(codes.rows()) {
    packed_.resize(layout_.size(count_));
    Matrix<Op::Stored> stored = Matrix<Op::Stored>::Zero(count_, layout_.padded_width());
    for (Index i = 0; i < count_; ++i) Op::store_codes(&codes(i, 0), codes.cols(), &stored(i, 0));
    layout_.put(packed_.data(), 0, stored);
  }

  // Calls finish(query, first row, a register of products). `sums` holds the sum of each query's
  // codes.
  template <class Finish>
  void multiply(const Matrix<Op::Operand>& queries, const std::int32_t* sums, Finish finish) const {
    const PanelRange<Op> range{
        packed_.data(), layout_.panel_size(), 0, divide_up(count_, Op::kWidth), 0, layout_.steps};
    for (Index first = 0; first < queries.rows(); first += kTileRows) {
      const int count = int(std::min<Index>(kTileRows, queries.rows() - first));
      const Op::Operand* operands[kTileRows];
      for (int r = 0; r < count; ++r) operands[r] = &queries(first + r, 0);
      run_tiles<Op>(
          operands, count, range, [=](int r, Index j, simd::Ints products) SIGHTKIT_INLINE {
            finish(first + r, j, simd::convert<float>(products - Op::bias(sums[first + r])));
          });
    }
  }

 private:
  PanelLayout<Op> layout_;
  Index count_;
  Array<Op::Stored> packed_;
};

}  // namespace sightkit
