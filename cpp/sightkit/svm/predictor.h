// The decision values of all the machines of a classifier. The kernel between a query and a support
// vector is computed once, for every machine that uses it.
#pragma once

#include <optional>
#include <vector>

#include "sightkit/svm/intersection_table.h"
#include "sightkit/svm/kernel.h"
#include "sightkit/svm/multiclass.h"

namespace sightkit {

class SvmPredictor {
 public:
  // The support vectors come class by class, `counts` of each; `coefficients` is slots x vectors.
  // With a precomputed kernel `vectors` is not read, and a query holds its kernel with each of
  // them. Queries must have the type `query_type`. Sums are in float64 if `precise`.
  SvmPredictor(const Kernel& kernel, const Rows& vectors, std::span<const Index> counts,
               const MatrixView<double>& coefficients, std::span<const double> intercepts,
               bool against_rest, Element query_type, bool precise);

  // Queries x machines.
  Matrix<double> decide(const Rows& queries) const;

 private:
  // The support vectors of one class within a block.
  struct Run {
    Index label, begin, end;
    Panels coefficients;
  };
  struct Block {
    Index begin, end;
    std::optional<FormulaBlock> vectors;
    std::vector<Run> runs;
  };

  void add_block(const Block& block, const Rows& queries, double* decisions) const;

  Multiclass scheme_;
  Array<double> intercepts_;
  Index width_;
  bool precise_;
  std::optional<IntersectionTable> table_;  // In place of the blocks.
  std::vector<Block> blocks_;
};

}  // namespace sightkit
