#include <cmath>

#include <random>
#include <utility>
#include <vector>

#include "sightkit/parallel/pool.h"
#include "sightkit/svm/linear_problem.h"

namespace sightkit {
namespace {

// The active examples are solved until their violation has fallen to this share; then all are
// checked.
constexpr double kShare = 0.2;
constexpr Index kMostEpochsPerRound = 50, kPrefetched = 2;

// The current weights. With a Gram matrix they exist only as the score of each example.
class Weights {
 public:
  Weights(const LinearProblem& problem, const Matrix<float>& gram)
      : examples_(problem.examples),
        gram_(gram),
        values_(Array<double>::Zero(gram.size() > 0 ? gram.rows() : examples_.weights())) {
    const auto bounds = problem.options.lower_bounds;
    for (Index k = 0; k < std::ssize(bounds); ++k) {
      if (bounds[k] > -kInfinity<double>) bounded_.push_back({k, bounds[k], 0});
    }
    clamp();
  }

  double score(Index i) const {
    return gram_.size() > 0 ? values_[i] : examples_.dot(i, values_.data());
  }
  void prefetch(Index i) const {
    if (gram_.size() == 0) examples_.prefetch(i);
  }

  void add(Index i, double step) {
    if (gram_.size() > 0) {
      const float* row = &gram_(i, 0);
      double* scores = values_.data();
      for (Index j = 0, end = values_.size(); j < end; ++j) scores[j] += step * row[j];
      return;
    }
    for (const Bounded& weight : bounded_) values_[weight.place] = weight.free;
    examples_.add(i, step, values_.data());
    clamp();
  }

  double product(Index i, Index j) {
    if (gram_.size() > 0) return gram_(i, j);
    if (zeros_.size() == 0) zeros_.setZero(values_.size());
    return examples_.dot_examples(i, j, zeros_.data());
  }

  // What |w|^2 exceeds the product of w and the sum of dual y x by.
  double bounded_excess() const {
    double excess = 0;
    for (const Bounded& weight : bounded_) {
      excess += values_[weight.place] * (values_[weight.place] - weight.free);
    }
    return excess;
  }

  Array<double> take() { return std::move(values_); }

 private:
  struct Bounded {
    Index place;
    double bound, free;
  };

  void clamp() {
    for (Bounded& weight : bounded_) {
      weight.free = values_[weight.place];
      values_[weight.place] = std::max(weight.free, weight.bound);
    }
  }

  const Examples& examples_;
  const Matrix<float>& gram_;
  Array<double> values_, zeros_;
  std::vector<Bounded> bounded_;
};

class DualSolver {
 public:
  DualSolver(const LinearProblem& problem, const Matrix<float>& gram, const Array<double>& norms,
             Array<double> duals)
      : problem_(problem),
        is_squared_(problem.options.squared_loss),
        norms_(norms),
        weights_(problem, gram),
        duals_(std::move(duals)),
        groups_(duals_.size()),
        random_(problem.options.seed) {
    if (has_groups()) next_.resize(duals_.size());
    for (Index i = 0; i < duals_.size(); ++i) {
      if (!(problem.costs[i] > 0)) duals_[i] = 0;
      Group& group = group_of(i);
      group.cost = std::max(group.cost, problem.costs[i]);
      group.total += duals_[i];
      if (has_groups()) next_[i] = std::exchange(group.first, i);
    }
    for (Index i = 0; i < duals_.size(); ++i) {
      if (const Group& group = group_of(i); !is_squared_ && group.total > group.cost) {
        duals_[i] *= group.cost / group.total;
      }
      if (duals_[i] > 0) weights_.add(i, problem.signs[i] * duals_[i]);
      if (i % 1024 == 0) checkpoint();
    }
    for (Group& group : groups_)
      group.total = is_squared_ ? group.total : std::min(group.total, group.cost);
  }

  LinearMachine solve() {
    LinearMachine machine;
    while (!(machine.converged = review()) && machine.rounds < problem_.options.max_rounds) {
      ++machine.rounds;
      const double goal = kShare * violation_;
      for (Index epoch = 0; epoch < kMostEpochsPerRound && violation_ > goal; ++epoch) run_epoch();
    }
    machine.weights = weights_.take();
    machine.duals = std::move(duals_);
    return machine;
  }

 private:
  struct Group {
    double cost = 0, total = 0;  // The total is that of its duals.
    Index first = -1;
  };

  bool has_groups() const { return !problem_.options.groups.empty(); }
  Index group_number(Index i) const { return has_groups() ? problem_.options.groups[i] : i; }
  Group& group_of(Index i) { return groups_[group_number(i)]; }
  double slack(Index i) const { return 1 - problem_.signs[i] * weights_.score(i); }
  bool is_full(const Group& group) const {
    return !is_squared_ && group.total >= group.cost * (1 - 1e-12);
  }

  // The slack that is optimal for an example with a dual, unless its group is full.
  double allowed(const Group& group) const {
    return is_squared_ ? group.total / (2 * group.cost) : 0;
  }

  // Checks every example, makes active those that may move, and returns whether all is solved.
  bool review() {
    Array<double> slacks(duals_.size());
    parallel_chunks(duals_.size(), chunk_for(problem_.examples.entries()),
                    [&](Index begin, Index end) {
                      for (Index i = begin; i < end; ++i)
                        slacks[i] = problem_.costs[i] > 0 ? slack(i) : -kInfinity<double>;
                    });
    Array<double> largest = Array<double>::Zero(duals_.size());  // The slack of each group.
    for (Index i = 0; i < duals_.size(); ++i) {
      largest[group_number(i)] = std::max(largest[group_number(i)], slacks[i]);
    }
    double loss = 0, gap = 0, squared_norm = weights_.bounded_excess();
    for (Index g = 0; g < largest.size(); ++g) {
      if (groups_[g].cost == 0) continue;
      loss += groups_[g].cost * largest[g] * (is_squared_ ? largest[g] : 1);
      gap += groups_[g].total * allowed(groups_[g]) / 2;
    }
    active_.clear();
    violation_ = 0;
    for (Index i = 0; i < duals_.size(); ++i) {
      if (!(problem_.costs[i] > 0)) continue;
      const Group& group = group_of(i);
      gap -= duals_[i] * slacks[i];
      squared_norm += duals_[i] * (1 - slacks[i]);
      const double excess =
          slacks[i] - (is_full(group) ? largest[group_number(i)] : allowed(group));
      violation_ = std::max(violation_, duals_[i] > 0 ? std::abs(excess) : excess);
      const bool is_stuck = !has_groups() && is_full(group) && slacks[i] > 0;
      if (!is_stuck && (duals_[i] > 0 || excess >= 0)) active_.push_back(i);
    }
    const double tolerance = problem_.options.tolerance;
    return violation_ <= tolerance || loss + gap <= tolerance * (loss + squared_norm / 2);
  }

  void run_epoch() {
    for (Index k = std::ssize(active_) - 1; k > 0; --k) {
      std::swap(active_[k], active_[((random_() >> 32) * std::uint64_t(k + 1)) >> 32]);
    }
    const double margin = std::exchange(violation_, 0) / 2;
    Index kept = 0;
    for (Index k = 0, count = std::ssize(active_); k < count; ++k) {
      if (k % 1024 == 0) checkpoint();
      if (k + kPrefetched < count) weights_.prefetch(active_[k + kPrefetched]);
      if (update(active_[k], margin)) active_[kept++] = active_[k];
    }
    active_.resize(kept);
  }

  // Returns false if the dual sits on a bound, and by more than `margin` wants to stay there.
  bool update(Index i, double margin) {
    Group& group = group_of(i);
    const double excess = slack(i) - allowed(group);
    if (duals_[i] == 0 && excess <= 0) return excess > -margin;
    if (excess >= 0 && is_full(group)) {
      if (has_groups()) take_from_group(i, excess);
      return has_groups() || excess < margin;
    }
    violation_ = std::max(violation_, std::abs(excess));
    const double curvature = norms_[i] + (is_squared_ ? 1 / (2 * group.cost) : 0);
    const double room = is_squared_ ? kInfinity<double> : std::max(0.0, group.cost - group.total);
    const double step = std::clamp(excess / std::max(curvature, 1e-300), -duals_[i], room);
    move(i, step);
    group.total = has_groups() ? group.total + step : duals_[i];
    return true;
  }

  // In a full group, a dual can grow only at the cost of the member with the least slack.
  void take_from_group(Index i, double own_slack) {
    Index giver = -1;
    double least = own_slack;
    for (Index j = group_of(i).first; j >= 0; j = next_[j]) {
      if (j == i || duals_[j] == 0) continue;
      if (const double other = slack(j); other < least) least = other, giver = j;
    }
    if (giver < 0) return;
    violation_ = std::max(violation_, own_slack - least);
    const double curvature =
        norms_[i] + norms_[giver] -
        2 * problem_.signs[i] * problem_.signs[giver] * weights_.product(i, giver);
    const double step = std::min((own_slack - least) / std::max(curvature, 1e-300), duals_[giver]);
    move(i, step);
    move(giver, -step);
  }

  void move(Index i, double step) {
    duals_[i] += step;
    weights_.add(i, problem_.signs[i] * step);
  }

  const LinearProblem& problem_;
  bool is_squared_;
  const Array<double>& norms_;
  Weights weights_;
  Array<double> duals_;
  std::vector<Group> groups_;
  std::vector<Index> next_;  // Links the examples of each group.
  std::vector<Index> active_;
  double violation_ = 0;
  std::mt19937_64 random_;
};

}  // namespace

LinearMachine descend_dual(const LinearProblem& problem, const Matrix<float>& gram,
                           const Array<double>& norms, Array<double> duals) {
  return DualSolver(problem, gram, norms, std::move(duals)).solve();
}

}  // namespace sightkit
