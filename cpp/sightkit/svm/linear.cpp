#include <atomic>

#include "sightkit/distance/formula.h"
#include "sightkit/parallel/pool.h"
#include "sightkit/svm/linear_problem.h"

namespace sightkit {
namespace {

Array<double> squared_norms(const Examples& examples) {
  Array<double> norms(examples.count());
  const Index chunk =
      chunk_for(examples.entries()) + 16 * examples.weights() / (examples.entries() + 1);
  parallel_chunks(norms.size(), chunk, [&](Index begin, Index end) {
    Array<double> zeros = Array<double>::Zero(examples.weights());
    for (Index i = begin; i < end; ++i) norms[i] = examples.dot_examples(i, i, zeros.data());
  });
  return norms;
}

// The sum of dual y x for each machine. A few machines at a time share each row that is read.
Matrix<double> weights_from(const Examples& examples, const MatrixView<std::int8_t>& signs,
                            const Matrix<double>& duals) {
  Matrix<double> weights = Matrix<double>::Zero(duals.rows(), examples.weights());
  const Index together =
      std::clamp<Index>(divide_up(duals.rows(), num_threads()), 1, chunk_for(examples.weights()));
  parallel_chunks(duals.rows(), together, [&](Index begin, Index end) {
    for (Index i = 0; i < duals.cols(); ++i) {
      if (i % 256 == 0) checkpoint();
      for (Index m = begin; m < end; ++m) {
        if (duals(m, i) > 0) examples.add(i, signs(m, i) * duals(m, i), &weights(m, 0));
      }
    }
  });
  return weights;
}

SparseExamples checked(const SparseRows& rows, double bias) {
  const auto& [values, places, starts, columns] = rows;
  require(columns <= Index{1} << 28, "a sparse matrix may have at most 2^28 columns");
  const auto is_column = [&](Index place) { return place >= 0 && place < rows.columns; };
  require(starts.size() > 1 && starts[0] == 0 && std::ranges::is_sorted(starts) &&
              starts.back() == std::ssize(values) && places.size() == values.size() &&
              columns > 0 && std::ranges::all_of(places, is_column),
          "the arrays of the sparse matrix disagree with each other");
  return {values.data(), places.data(), starts.data(), std::ssize(starts) - 1, columns, bias};
}

}  // namespace

LinearTrainer::LinearTrainer(const Rows& rows, double bias, bool use_gram) {
  require(rows.count() > 0 && rows.width() > 0, "there are no examples");
  examples_ = with_type(rows.element(), [&]<class T>(T) {
    return std::make_unique<Examples>(
        DenseExamples<T>{static_cast<const T*>(rows[0]), rows.count(), rows.width(), bias});
  });
  if (!use_gram) return;
  gram_.resize(rows.count(), rows.count());
  fill_matrix({Term::product, Lift::none, 1, bias * bias}, rows, rows, gram_.data());
}

LinearTrainer::LinearTrainer(const MatrixView<std::int8_t>& rows, double bias)
    : examples_(std::make_unique<Examples>(
          DenseExamples<std::int8_t>{rows.data(), rows.rows(), rows.cols(), bias})) {
  require(rows.size() > 0, "there are no examples");
}

LinearTrainer::LinearTrainer(const SparseRows& rows, double bias)
    : examples_(std::make_unique<Examples>(checked(rows, bias))) {}

LinearTrainer::LinearTrainer(const SparseRows& rows, const MatrixView<std::int8_t>& blocks,
                             std::span<const Index> sizes, const MatrixView<Index>& places,
                             double bias) {
  const SparseExamples rest = checked(rows, bias);
  const auto size = as_array(sizes.data(), std::ssize(sizes));
  require(blocks.rows() == rest.count && places.rows() == rest.count &&
              places.cols() == size.size() && (size >= 0).all() && (size <= blocks.cols()).all() &&
              size.sum() == blocks.cols(),
          "the blocks disagree with their sizes and places");
  for (Index b = 0; b < size.size(); ++b) {
    require(places.col(b).minCoeff() >= 0 && places.col(b).maxCoeff() <= rows.columns - size[b],
            "a block lies outside the columns");
  }
  examples_ = std::make_unique<Examples>(
      BlockExamples{rest, blocks.data(), places.data(), sizes, rest.count, blocks.cols()});
}

LinearTrainer::~LinearTrainer() = default;

Array<double> LinearTrainer::scores(std::span<const double> weights) const {
  require(std::ssize(weights) == examples_->weights(), "each column and the bias need a weight");
  Array<double> scores(examples_->count());
  parallel_chunks(scores.size(), chunk_for(examples_->entries()), [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) scores[i] = examples_->dot(i, weights.data());
  });
  return scores;
}

Array<double> LinearTrainer::combine(std::span<const double> factors) const {
  require(std::ssize(factors) == examples_->count(), "each example needs a factor");
  Array<double> sum = Array<double>::Zero(examples_->weights());
  for (Index i = 0; i < examples_->count(); ++i) examples_->add(i, factors[i], sum.data());
  return sum;
}

LinearSolution LinearTrainer::solve(const MatrixView<std::int8_t>& signs,
                                    std::span<const double> costs,
                                    std::span<const double> positive_factors,
                                    const MatrixView<double>& start,
                                    const LinearOptions& options) const {
  const Examples& examples = *examples_;
  const Index machines = signs.rows(), count = examples.count();
  require(signs.cols() == count && std::ssize(costs) == count &&
              std::ssize(positive_factors) == machines,
          "each example needs a sign and a cost");
  require(start.size() == 0 || (start.rows() == machines && start.cols() == count),
          "the starting duals have the wrong shape");
  require(options.groups.empty() ||
              (std::ssize(options.groups) == count &&
               std::ranges::all_of(options.groups, [&](Index g) { return g >= 0 && g < count; })),
          "each example needs a group");
  require(options.lower_bounds.empty() ||
              (std::ssize(options.lower_bounds) + 1 == examples.weights() && gram_.size() == 0),
          "each column needs a lower bound, and there must be no Gram matrix");
  require(!options.by_newton ||
              (options.squared_loss && options.groups.empty() && options.lower_bounds.empty()),
          "Newton's method needs the squared loss, no groups and no bounds");

  const bool by_gram = gram_.size() > 0 && !options.by_newton;
  LinearSolution solution{Matrix<double>(by_gram ? 0 : machines, examples.weights()),
                          start.size() > 0 ? Matrix<double>(start.cwiseMax(0.0))
                                           : Matrix<double>::Zero(machines, count),
                          Array<Index>(machines)};
  solution.scores.resize(by_gram ? machines : 0, count);
  Array<double> norms;
  if (options.by_newton) {
    solution.weights = weights_from(examples, signs, solution.duals);
  } else {
    norms = gram_.size() > 0 ? gram_.diagonal().cast<double>() : squared_norms(examples);
    require(norms.allFinite(), "the values are too large: scale the data down");
  }
  std::atomic<bool> converged = true;
  parallel_for(machines, [&](Index m) {
    LinearProblem problem{examples, signs.row(m).data(), as_array(costs.data(), count), options};
    for (Index i = 0; i < count; ++i) problem.costs[i] *= signs(m, i) > 0 ? positive_factors[m] : 1;
    const LinearMachine machine = options.by_newton
                                      ? descend_newton(problem, solution.weights.row(m))
                                      : descend_dual(problem, gram_, norms, solution.duals.row(m));
    (by_gram ? solution.scores : solution.weights).row(m) = machine.weights;
    solution.duals.row(m) = machine.duals;
    solution.rounds[m] = machine.rounds;
    if (!machine.converged) converged = false;
  });
  if (by_gram && !options.scores_suffice)
    solution.weights = weights_from(examples, signs, solution.duals);
  require(solution.weights.allFinite(), "the values are too large: scale the data down");
  solution.converged = converged;
  return solution;
}

}  // namespace sightkit
