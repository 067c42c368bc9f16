// Trains the machines of a classifier in parallel, over one cache of kernel rows.
//
// The cache holds a row in pieces, one for each class, so the machines that a sample supports share
// the piece of its own class. It lasts from one `solve` to the next, which is what makes
// cross-validation and a search over C cheap.
#pragma once

#include "sightkit/svm/decomposition.h"
#include "sightkit/svm/multiclass.h"

namespace sightkit {

struct SvmSolution {
  Matrix<double> coefficients;  // Slots x samples.
  Array<double> intercepts, squared_norms;
  Array<Index> steps;
  SvmStatus status;  // The worst.
};

class SvmTrainer {
 public:
  SvmTrainer(std::unique_ptr<KernelMatrix> kernel, std::span<const Index> labels,
             Multiclass scheme);

  // `costs` bounds each sample's alpha. `start` is empty or an earlier solution.
  SvmSolution solve(std::span<const double> costs, const MatrixView<double>& start,
                    const SvmOptions& options);

  Index evaluations() const { return kernel_->evaluations(); }

 private:
  std::unique_ptr<KernelMatrix> kernel_;
  Multiclass scheme_;
  Index count_;
  std::vector<std::vector<Index>> members_;
  std::vector<std::unique_ptr<KernelColumns>> columns_;
};

}  // namespace sightkit
