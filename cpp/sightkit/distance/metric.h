// The metrics, and their definition: the distance of one pair of rows, computed in float64.
//
//   euclidean      sqrt(sum (x - y)^2)
//   manhattan      sum |x - y|
//   chebyshev      max |x - y|
//   minkowski      (sum |x - y|^p)^(1/p)
//   cosine         1 - x.y / (|x| |y|), and 1 where either row is zero
//   inner_product  -x.y
//   chi2           sum (x - y)^2 / (x + y), where bins that are empty in both add 0
//   intersection   max(sum x, sum y) - sum min(x, y)
//   hellinger      sqrt(sum (sqrt x - sqrt y)^2 / 2)
//   hamming_bits   the number of bits that differ between two rows of bytes
#pragma once

#include "sightkit/rows.h"

namespace sightkit {

enum class MetricKind {
  euclidean,
  manhattan,
  chebyshev,
  minkowski,
  cosine,
  inner_product,
  chi2,
  intersection,
  hellinger,
  hamming_bits,
};

struct Metric {
  MetricKind kind = MetricKind::euclidean;
  double p = 2;  // Of minkowski alone.
};

// The distance from a row of `from` to a row of `to`.
class ExactDistance {
 public:
  static constexpr int kGroup = 4;

  ExactDistance(Metric metric, const Rows& from, const Rows& to);

  double operator()(const void* x, const void* y) const { return function_(x, y, width_, p_); }

  // The same to `kGroup` rows. Their sums and their reads from memory overlap.
  void operator()(const void* x, const void* const* ys, double* out) const {
    if (group_function_) return group_function_(x, ys, width_, out);
    for (int i = 0; i < kGroup; ++i) out[i] = (*this)(x, ys[i]);
  }

 private:
  double (*function_)(const void*, const void*, Index, double);
  void (*group_function_)(const void*, const void* const*, Index, double*) = nullptr;
  Index width_;
  double p_;
};

// What ExactDistance gives for all pairs under the Euclidean metric, several times as fast.
Matrix<double> exact_euclidean(const Rows& x, const Rows& y);

}  // namespace sightkit
