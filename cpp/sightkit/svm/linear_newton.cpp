#include <cmath>
#include <utility>
#include <vector>

#include "sightkit/parallel/pool.h"
#include "sightkit/svm/linear_problem.h"

namespace sightkit {
namespace {

using Vector = Eigen::VectorXd;

constexpr Index kMostParts = 16;  // Of a sum over examples. Fixed, so that threads change no bit.
constexpr double kResidualShare = 0.1;  // Conjugate gradients stop at this share of the gradient.
constexpr Index kMostConjugateSteps = 500, kMostLineSteps = 30;
constexpr double kDiagonalShare = 0.01;  // Of the preconditioner (Hsia, Chiang and Lin 2018).

class Newton {
 public:
  Newton(const LinearProblem& problem, Vector weights)
      : problem_(problem), examples_(problem.examples), weights_(std::move(weights)) {
    slacks_ = 1 - margins(weights_);
  }

  LinearMachine solve() {
    LinearMachine machine;
    const double tolerance = problem_.options.tolerance;
    for (double gain = kInfinity<double>;; ++machine.rounds) {
      active_.clear();
      for (Index i = 0; i < slacks_.size(); ++i) {
        if (slacks_[i] > 0 && problem_.costs[i] > 0) active_.push_back(i);
      }
      const Index size = weights_.size();
      const Vector sums = sum_over_active(2 * size, [&](Index i, double* sum) {
        examples_.add(i, -2 * problem_.costs[i] * problem_.signs[i] * slacks_[i], sum);
        examples_.add_squares(i, 2 * problem_.costs[i], sum + size);
      });
      const Vector gradient = weights_ + sums.head(size);
      // Half the squared gradient is the duality gap. Where the data is badly scaled it overstates
      // what is left by far, and a step that gains next to nothing says more.
      const double value = objective();
      machine.converged =
          !(gradient.squaredNorm() / 2 > tolerance * value) || gain <= 0.1 * tolerance * value;
      if (machine.converged || machine.rounds >= problem_.options.max_rounds) break;
      step_along(direction(gradient, 1 + kDiagonalShare * sums.tail(size).array()));
      gain = value - objective();
    }
    machine.duals = 2 * problem_.costs * slacks_.max(0.0);
    machine.weights = weights_;
    return machine;
  }

 private:
  double objective() const {
    return weights_.squaredNorm() / 2 + (problem_.costs * slacks_.max(0.0).square()).sum();
  }

  Array<double> margins(const Vector& weights) const {
    Array<double> result = Array<double>::Zero(examples_.count());
    if (weights.isZero(0)) return result;
    parallel_chunks(result.size(), chunk_for(examples_.entries()), [&](Index begin, Index end) {
      for (Index i = begin; i < end; ++i)
        result[i] = problem_.signs[i] * examples_.dot(i, weights.data());
    });
    return result;
  }

  template <class Add>
  Vector sum_over_active(Index size, Add add) const {
    const Index count = std::ssize(active_);
    // A part must do much more work than it takes to add it to the others.
    const Index chunk = std::max({chunk_for(examples_.entries()), divide_up(count, kMostParts),
                                  16 * size / (examples_.entries() + 1)});
    Matrix<double> parts = Matrix<double>::Zero(divide_up(count, chunk), round_up(size, 16));
    parallel_chunks(count, chunk, [&](Index begin, Index end) {
      for (Index k = begin; k < end; ++k) {
        if (k % 4096 == 0) checkpoint();
        if (k + 2 < end) examples_.prefetch(active_[k + 2]);
        add(active_[k], &parts(begin / chunk, 0));
      }
    });
    Vector total = Vector::Zero(size);
    for (Index part = 0; part < parts.rows(); ++part) total += parts.row(part).head(size);
    return total;
  }

  Vector direction(const Vector& gradient, const Array<double>& preconditioner) const {
    Vector solution = Vector::Zero(gradient.size()), residual = -gradient;
    Vector search = residual.array() / preconditioner;
    double size = residual.dot(search);
    const double goal = kResidualShare * kResidualShare * size;
    for (Index step = 0; step < kMostConjugateSteps && size > goal; ++step) {
      const Vector curved =
          search + sum_over_active(search.size(), [&](Index i, double* sum) {
            examples_.add(i, 2 * problem_.costs[i] * examples_.dot(i, search.data()), sum);
          });
      const double length = size / search.dot(curved);
      solution += length * search;
      residual -= length * curved;
      const Vector scaled = residual.array() / preconditioner;
      const double earlier = std::exchange(size, residual.dot(scaled));
      search = scaled + size / earlier * search;
    }
    return solution;
  }

  // The objective is piecewise quadratic along a line, so a few Newton steps find its minimum.
  void step_along(const Vector& direction) {
    const Array<double> changes = margins(direction);
    const double along = weights_.dot(direction), squared = direction.squaredNorm();
    double length = 1, low = 0, high = kInfinity<double>;
    for (Index step = 0; step < kMostLineSteps; ++step) {
      const Array<double> left = (slacks_ - length * changes).max(0.0);
      const double slope = along + length * squared - 2 * (problem_.costs * left * changes).sum();
      const double curvature =
          squared + 2 * ((left > 0).cast<double>() * problem_.costs * changes.square()).sum();
      (slope > 0 ? high : low) = length;
      const double next = length - slope / curvature;
      if (!(std::abs(next - length) > 1e-3 * length)) break;
      length = next > low && next < high ? next : (low + high) / 2;
    }
    weights_ += length * direction;
    slacks_ -= length * changes;
  }

  const LinearProblem& problem_;
  const Examples& examples_;
  Vector weights_;
  Array<double> slacks_;       // 1 - y w.x, negative beyond the margin.
  std::vector<Index> active_;  // The examples with a loss.
};

}  // namespace

LinearMachine descend_newton(const LinearProblem& problem, Array<double> weights) {
  return Newton(problem, weights.matrix()).solve();
}

}  // namespace sightkit
