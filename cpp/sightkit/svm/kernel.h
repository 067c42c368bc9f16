// The kernels, as scikit-learn defines those that it has.
//
//   linear          x.y
//   poly            (gamma x.y + coef0)^degree
//   sigmoid         tanh(gamma x.y + coef0)
//   rbf             exp(-gamma sum (x - y)^2)
//   laplacian       exp(-gamma sum |x - y|)
//   chi2            exp(-gamma sum (x - y)^2 / (x + y))
//   additive_chi2   -sum (x - y)^2 / (x + y)
//   intersection    sum min(x, y)
//   hellinger       sum sqrt(x y)
//   precomputed     row i of the data holds the kernel between i and every training sample
#pragma once

#include "sightkit/distance/formula.h"

namespace sightkit {

enum class KernelKind {
  linear,
  poly,
  sigmoid,
  rbf,
  laplacian,
  chi2,
  additive_chi2,
  intersection,
  hellinger,
  precomputed,
};

struct Kernel {
  KernelKind kind = KernelKind::rbf;
  double gamma = 1, coef0 = 0;
  int degree = 3;

  Formula formula() const {
    switch (kind) {
      case KernelKind::linear:
        return {Term::product};
      case KernelKind::poly:
        return {Term::product, Lift::none, gamma, coef0, Outer::power, degree};
      case KernelKind::sigmoid:
        return {Term::product, Lift::none, gamma, coef0, Outer::tanh};
      case KernelKind::rbf:
        return {Term::squared_difference, Lift::none, -gamma, 0, Outer::exp};
      case KernelKind::laplacian:
        return {Term::absolute_difference, Lift::none, -gamma, 0, Outer::exp};
      case KernelKind::chi2:
        return {Term::chi2, Lift::none, -gamma, 0, Outer::exp};
      case KernelKind::additive_chi2:
        return {Term::chi2, Lift::none, -1};
      case KernelKind::intersection:
        return {Term::minimum};
      case KernelKind::hellinger:
        return {Term::product, Lift::root};
      case KernelKind::precomputed:
        break;
    }
    throw std::invalid_argument("a precomputed kernel has no formula");
  }
};

}  // namespace sightkit
