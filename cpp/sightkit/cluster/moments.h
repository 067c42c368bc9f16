// Weighted sums of rows around the centres that they are assigned to.
//
// Fitting a mixture and every encoding of an image come down to these.
#pragma once

#include <vector>

#include "sightkit/rows.h"
#include "sightkit/simd/vector.h"

namespace sightkit {

// Row `row` belongs to centre `centre` with some weight. A row may have any number of these.
struct Share {
  std::int32_t row, centre;
  double weight;
};

// Zeros follow each row, up to whole registers.
template <class Real>
Matrix<Real> padded_rows(const Rows& rows) {
  Matrix<Real> result =
      Matrix<Real>::Zero(rows.count(), round_up(rows.width(), simd::kLanes<Real>));
  for (Index i = 0; i < rows.count(); ++i) {
    rows.with_row(i, [&](auto row) { result.row(i).head(row.size()) = row.template cast<Real>(); });
  }
  return result;
}

// For each cell and centre c: the sums of w, w (x - c) and w (x - c)^2, as far as `order` goes.
template <class Real>
class Moments {
 public:
  // `centres` is padded, and must outlive this.
  Moments(const Matrix<Real>& centres, int order, Index cells)
      : centres_(centres),
        order_(order),
        masses_(Array<double>::Zero(cells * centres.rows())),
        sums_(Matrix<Real>::Zero(masses_.size(), order * centres.cols())) {}

  // `rows` is padded, and is not read at order 0. `cells` names each row's cell, or is null.
  void add(const Matrix<Real>& rows, std::span<const Share> shares, const Index* cells) {
    const Index width = centres_.cols();
    for (const Share& share : shares) {
      const Index place = (cells ? cells[share.row] * centres_.rows() : 0) + share.centre;
      masses_[place] += share.weight;
      if (order_ == 0) continue;
      const Real *x = &rows(share.row, 0), *centre = &centres_(share.centre, 0);
      const Real weight = Real(share.weight);
      Real *first = &sums_(place, 0), *second = first + width;
      for (Index k = 0; k < width; k += simd::kLanes<Real>) {
        const auto gap = simd::load(x + k) - simd::load(centre + k), weighed = weight * gap;
        simd::store(first + k, simd::load(first + k) + weighed);
        if (order_ == 2) simd::store(second + k, simd::load(second + k) + weighed * gap);
      }
    }
  }

  // A row for each cell and centre: the mass, then `width` columns for each order.
  template <class Out>
  Matrix<Out> unpadded(Index width) const {
    Matrix<Out> result(masses_.size(), 1 + order_ * width);
    for (Index i = 0; i < result.rows(); ++i) {
      result(i, 0) = Out(masses_[i]);
      for (int o = 0; o < order_; ++o)
        std::copy_n(&sums_(i, o * centres_.cols()), width, &result(i, 1 + o * width));
    }
    return result;
  }

 private:
  const Matrix<Real>& centres_;
  int order_;
  Array<double> masses_;
  Matrix<Real> sums_;
};

}  // namespace sightkit
