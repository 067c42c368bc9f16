// Linear support vector machines. Each of them minimises
//
//   |w|^2 / 2 + sum over groups g of cost(g) loss(slack(g)),   subject to w >= lower bounds,
//
// where slack(g) is the largest of 0 and 1 - y w.x over the group's examples, and the loss is the
// slack or its square. Without groups, each example is one. The intercept is the weight of a
// constant column, and is regularised like the others, as in LIBLINEAR.
#pragma once

#include <memory>

#include "sightkit/rows.h"

namespace sightkit {

class Examples;

struct LinearOptions {
  bool squared_loss = true;
  bool by_newton = false;  // Needs the squared loss, no groups and no bounds.
  double tolerance = 1e-4;
  Index max_rounds = 1000;
  std::uint64_t seed = 0;
  std::span<const Index> groups;         // Empty, or a number below the count for each example.
  std::span<const double> lower_bounds;  // Empty, or one for each column; -infinity is none.
  // With a Gram matrix, give the examples' scores in place of the weights, which cost a pass over
  // all.
  bool scores_suffice = false;
};

struct LinearSolution {
  Matrix<double> weights;  // Machines x (columns + 1). The intercept is the last times the bias.
  Matrix<double>
      duals;  // Machines x examples. The weights are the sum of dual y x, or their bound.
  Array<Index> rounds;
  bool converged = true;
  Matrix<double> scores = {};  // Machines x examples, if the weights are empty.
};

// Compressed sparse rows, without repeated columns.
struct SparseRows {
  std::span<const double> values;
  std::span<const std::int32_t> places;
  std::span<const Index> starts;
  Index columns;
};

// Holds what all machines and all runs on the same examples share. The examples must outlive it.
class LinearTrainer {
 public:
  // With `use_gram`, the products of all pairs of rows are computed once, and the dual solver never
  // reads a row again. That pays where the columns outnumber the rows.
  LinearTrainer(const Rows& rows, double bias, bool use_gram);
  LinearTrainer(const MatrixView<std::int8_t>& rows, double bias);
  LinearTrainer(const SparseRows& rows, double bias);
  // Example i is sparse row i, and the blocks of `sizes` values that make up row i of `blocks`.
  // Block b starts at column places(i, b).
  LinearTrainer(const SparseRows& rows, const MatrixView<std::int8_t>& blocks,
                std::span<const Index> sizes, const MatrixView<Index>& places, double bias);
  ~LinearTrainer();

  // One machine for each row of `signs`, in parallel. An example's cost is `costs`, times the
  // machine's `positive_factors` if its sign is positive; a group takes its largest. `start` is
  // empty or holds duals. They need not be feasible, so examples may have been added or dropped
  // since.
  LinearSolution solve(const MatrixView<std::int8_t>& signs, std::span<const double> costs,
                       std::span<const double> positive_factors, const MatrixView<double>& start,
                       const LinearOptions& options) const;

  // The product of each example with one machine's weights.
  Array<double> scores(std::span<const double> weights) const;

  // The sum of the examples, each times its factor.
  Array<double> combine(std::span<const double> factors) const;

 private:
  std::unique_ptr<Examples> examples_;
  Matrix<float> gram_;
};

}  // namespace sightkit
