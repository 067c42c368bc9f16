// One linear machine, and the two methods that solve for it. linear.h states the problem.
#pragma once

#include "sightkit/svm/examples.h"
#include "sightkit/svm/linear.h"

namespace sightkit {

struct LinearProblem {
  const Examples& examples;
  const std::int8_t* signs;
  Array<double> costs;
  const LinearOptions& options;
};

struct LinearMachine {
  Array<double> weights;  // With a Gram matrix, the score of each example.
  Array<double> duals;
  Index rounds = 0;
  bool converged = false;
};

// Coordinate descent on the dual with shrinking (Hsieh et al. 2008), with shared slacks and bounded
// weights after Ramanan (2013). It ends when the duality gap is at most `tolerance` times the
// objective, or no example violates optimality by more than `tolerance`.
// `gram` is empty or holds the products of the examples; `norms` holds its diagonal in any case.
LinearMachine descend_dual(const LinearProblem& problem, const Matrix<float>& gram,
                           const Array<double>& norms, Array<double> duals);

// Newton's method on the primal, its steps found by preconditioned conjugate gradients (Keerthi and
// DeCoste 2005). It needs far fewer passes than the dual when the examples are many or badly
// scaled.
LinearMachine descend_newton(const LinearProblem& problem, Array<double> weights);

}  // namespace sightkit
