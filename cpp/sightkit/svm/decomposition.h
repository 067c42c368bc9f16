// One two-class support vector machine, solved a working set at a time (Joachims 1999).
//
// Each round takes the variables that most violate optimality and some of the previous set, solves
// for them by SMO, and updates the gradient from the kernel rows of those that changed. Those rows
// come from one tile product, at many times the speed of one row after another.
#pragma once

#include "sightkit/svm/kernel_matrix.h"

namespace sightkit {

// Samples of one sign, with their columns of the kernel matrix.
struct SignedGroup {
  Samples samples;
  KernelColumns* columns;
  int sign;
};

struct SvmOptions {
  double tolerance = 1e-3;
  Index max_steps = -1;  // Negative: ten million, or a hundred for each sample if that is more.
  bool shrinking = true;
};

enum class SvmStatus {
  solved,
  out_of_steps,
  out_of_precision,  // The coefficients grew until rounding in the kernel decides the result.
  inseparable,       // Costs are infinite, and no margin above that rounding exists.
};

struct BinarySvm {
  Array<double> coefficients;  // y alpha, for the samples of each group in turn.
  double intercept = 0;
  double squared_norm = 0;  // Of the weight vector.
  Index steps = 0;
  SvmStatus status = SvmStatus::solved;
};

// costs[sample] bounds a sample's alpha, and 0 leaves the sample out. `start` is empty, or holds
// the coefficients of a similar problem, which need not be feasible for this one.
BinarySvm solve_binary(KernelMatrix& kernel, std::span<const SignedGroup> groups,
                       std::span<const double> costs, const Array<double>& start,
                       const SvmOptions& options);

}  // namespace sightkit
