#include "sightkit/svm/trainer.h"

#include "sightkit/parallel/pool.h"

namespace sightkit {

SvmTrainer::SvmTrainer(std::unique_ptr<KernelMatrix> kernel, std::span<const Index> labels,
                       Multiclass scheme)
    : kernel_(std::move(kernel)), scheme_(scheme), count_(std::ssize(labels)) {
  require(scheme.classes >= 2 && scheme.classes <= count_, "an SVM needs at least two classes");
  members_.resize(scheme.classes);
  for (Index i = 0; i < count_; ++i) {
    require(labels[i] >= 0 && labels[i] < scheme.classes, "a label is not a class number");
    members_[labels[i]].push_back(i);
  }
  require(std::ranges::none_of(members_, &std::vector<Index>::empty), "a class has no samples");
  for (const auto& members : members_) columns_.push_back(kernel_->columns(members));
}

SvmSolution SvmTrainer::solve(std::span<const double> costs, const MatrixView<double>& start,
                              const SvmOptions& options) {
  require(std::ssize(costs) == count_, "there must be one cost for each sample");
  require(start.size() == 0 || (start.rows() == scheme_.slots() && start.cols() == count_),
          "the starting coefficients have the wrong shape");
  struct Side {
    Index label, slot;
  };
  const Index machines = scheme_.machines();
  std::vector<std::vector<Side>> sides(machines);
  for (Index label = 0; label < scheme_.classes; ++label) {
    for (Index slot = 0; slot < scheme_.slots(); ++slot) {
      sides[scheme_.machine(label, slot)].push_back({label, slot});
    }
  }
  SvmSolution solution{Matrix<double>(scheme_.slots(), count_), Array<double>(machines),
                       Array<double>(machines), Array<Index>(machines), SvmStatus::solved};
  std::vector<SvmStatus> statuses(machines);
  parallel_for(machines, [&](Index machine) {
    const auto for_each_variable = [&](auto visit) {
      Index at = 0;
      for (const auto [label, slot] : sides[machine]) {
        for (const Index sample : members_[label]) visit(at++, slot, sample);
      }
    };
    std::vector<SignedGroup> groups;
    Index size = 0;
    for (const auto [label, slot] : sides[machine]) {
      groups.push_back({members_[label], columns_[label].get(), scheme_.sign(label, slot)});
      size += std::ssize(members_[label]);
    }
    Array<double> first(start.size() > 0 ? size : 0);
    if (start.size() > 0) {
      for_each_variable([&](Index at, Index slot, Index i) { first[at] = start(slot, i); });
    }
    const BinarySvm result = solve_binary(*kernel_, groups, costs, first, options);
    for_each_variable([&](Index at, Index slot, Index i) {
      solution.coefficients(slot, i) = result.coefficients[at];
    });
    solution.intercepts[machine] = result.intercept;
    solution.squared_norms[machine] = result.squared_norm;
    solution.steps[machine] = result.steps;
    statuses[machine] = result.status;
  });
  solution.status = std::ranges::max(statuses);
  return solution;
}

}  // namespace sightkit
