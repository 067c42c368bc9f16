// Decisions under the intersection kernel in time logarithmic in the number of support vectors
// (Maji, Berg and Malik 2008).
//
// The kernel is a sum over columns, and so is a decision. With a column's values v sorted, its
// share at x is  sum over v <= x of c v,  plus x times  the sum over v > x of c:  two running sums
// that a binary search looks up. Nothing is approximated.
#pragma once

#include <vector>

#include "sightkit/svm/multiclass.h"

namespace sightkit {

class IntersectionTable {
 public:
  // Whether the table is faster than the kernel, and of a modest size.
  static bool pays(const Rows& vectors, Index machines, Element query_type);

  // The arguments are those of SvmPredictor.
  IntersectionTable(const Rows& vectors, std::span<const Index> counts,
                    const MatrixView<double>& coefficients, const Multiclass& scheme);

  // Adds to the queries x machines values at `decisions`.
  void add(const Rows& queries, double* decisions) const;

 private:
  struct Column {
    std::vector<double> values;  // Distinct and ascending, from 0.
    Matrix<double> sums;         // For each: the constant of every machine, then the slope.
  };

  Index machines_;
  std::vector<Column> columns_;
};

}  // namespace sightkit
