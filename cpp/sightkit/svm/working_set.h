// The few variables that one round of the SVM solver changes, with the kernel among them.
#pragma once

#include <vector>

#include "sightkit/svm/kernel_matrix.h"
#include "sightkit/svm/smo.h"

namespace sightkit {

// How far a problem is from its optimum.
struct Extremes {
  double top = -kInfinity<double>;    // The largest gradient that can rise.
  double bottom = kInfinity<double>;  // The smallest that can fall.

  explicit Extremes(const DualVariables& variables);
  double gap() const { return top - bottom; }
};

class WorkingSet {
 public:
  // Takes the variables that violate optimality most, and keeps the newest free ones of the set
  // before, which stops the solver from going back and forth. `samples` names each variable's
  // sample.
  void choose(const DualVariables& all, const Extremes& extremes, Samples samples,
              KernelMatrix& kernel);

  std::span<const Index> places() const { return places_; }
  const Matrix<float>& gram() const { return gram_; }
  bool is_whole() const { return is_whole_; }

 private:
  void fill_gram(const std::vector<Index>& kept, Samples samples, KernelMatrix& kernel);

  std::vector<Index> places_;
  Matrix<float> gram_;
  bool is_whole_ = false;
};

}  // namespace sightkit
