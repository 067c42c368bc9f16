#include "sightkit/svm/decomposition.h"

#include <cfloat>
#include <cmath>
#include <numeric>
#include <utility>

#include "sightkit/parallel/pool.h"
#include "sightkit/svm/smo.h"

namespace sightkit {
namespace {

constexpr Index kSmallestSet = 64, kLargestSet = 256;
constexpr double kGapShare = 0.1;  // A round ends when its set's gap is this share of the whole.
constexpr Index kStepsPerVariable = 100;

struct Extremes {
  double top = -kInfinity<double>;    // The largest gradient that can rise.
  double bottom = kInfinity<double>;  // The smallest that can fall.

  explicit Extremes(const DualVariables& v) {
    if (v.size() == 0) return;
    top = (v.value < v.high).select(v.gradient, top).maxCoeff();
    bottom = (v.value > v.low).select(v.gradient, bottom).minCoeff();
  }
  double gap() const { return top - bottom; }
};

class Decomposition {
 public:
  Decomposition(KernelMatrix& kernel, std::span<const SignedGroup> groups,
                std::span<const double> costs)
      : kernel_(kernel), groups_(groups) {
    for (const SignedGroup& group : groups) {
      samples_.insert(samples_.end(), group.samples.begin(), group.samples.end());
    }
    signs_.resize(std::ssize(samples_));
    Index at = 0;
    for (const SignedGroup& group : groups) {
      signs_.segment(at, group.samples.size()) = group.sign;
      at += std::ssize(group.samples);
    }
    const Array<double> bounds = signs_ * as_array(costs.data(), std::ssize(costs))(samples_);
    all_ = {Array<double>::Zero(at), bounds.min(0.0), bounds.max(0.0), signs_};
  }

  // Clips the values to their bounds, and scales the heavier sign down until they sum to zero.
  void move_to(Array<double> values) {
    values = values.max(all_.low).min(all_.high);
    const double up = values.max(0.0).sum(), down = -values.min(0.0).sum();
    if (std::abs(up - down) > 1e-12 * (up + down)) {
      const double both = std::min(up, down);
      values = (values > 0)
                   .select(values * (both / std::max(up, DBL_MIN)),
                           values * (both / std::max(down, DBL_MIN)));
    }
    std::vector<Index> everything(all_.size());
    std::iota(everything.begin(), everything.end(), 0);
    commit(everything, values);
  }

  BinarySvm solve(const SvmOptions& options) {
    BinarySvm result;
    const Index max_steps = options.max_steps >= 0
                                ? options.max_steps
                                : std::max<Index>(10'000'000, kStepsPerVariable * all_.size());
    for (Extremes extremes(all_); extremes.gap() > options.tolerance; extremes = Extremes(all_)) {
      checkpoint();
      choose_set(extremes);
      DualVariables part = all_.select(set_);
      const double tolerance =
          std::max(options.tolerance, is_whole() ? 0 : kGapShare * extremes.gap());
      const Index steps = smo(gram_, part, tolerance,
                              std::min(max_steps - result.steps, kStepsPerVariable * part.size()));
      result.steps += steps;
      if (!commit(set_, part.value)) {
        result.status = steps > 0 ? SvmStatus::out_of_precision : SvmStatus::out_of_steps;
        break;
      }
    }
    require(all_.gradient.allFinite(), "the kernel's values are too large: scale the data down");
    if (FLT_EPSILON * largest_kernel_ * all_.value.abs().maxCoeff() > 1) {
      result.status = SvmStatus::out_of_precision;
    }
    result.intercept = intercept();
    result.squared_norm = (all_.value * (signs_ - all_.gradient)).sum();
    result.coefficients = std::move(all_.value);
    return result;
  }

 private:
  bool is_whole() const { return all_.size() <= kLargestSet; }

  void choose_set(const Extremes& extremes) {
    if (is_whole()) {
      if (!set_.empty()) return;
      for (Index i = 0; i < all_.size(); ++i) {
        if (all_.low[i] < all_.high[i]) set_.push_back(i);
      }
      return fill_gram({});
    }
    // Sets grow with the support, since early choices are poor and each costs a kernel row.
    const Index size = std::clamp<Index>((all_.value != 0).count(), kSmallestSet, kLargestSet);
    std::vector<Index> kept;  // Places in the previous set: its newest variables that are free.
    for (Index k = std::ssize(set_) - 1; k >= 0 && std::ssize(kept) < size / 2; --k) {
      if (all_.can_rise(set_[k]) && all_.can_fall(set_[k])) kept.push_back(k);
    }
    std::ranges::reverse(kept);
    std::vector<Index> next;
    std::vector<bool> is_taken(all_.size());
    for (const Index k : kept) {
      next.push_back(set_[k]);
      is_taken[set_[k]] = true;
    }
    for (const int direction : {+1, -1}) {
      std::vector<std::pair<double, Index>> violators;
      for (Index i = 0; i < all_.size(); ++i) {
        const bool violates = direction > 0 ? all_.can_rise(i) && all_.gradient[i] > extremes.bottom
                                            : all_.can_fall(i) && all_.gradient[i] < extremes.top;
        if (violates && !is_taken[i]) violators.emplace_back(-direction * all_.gradient[i], i);
      }
      const Index room = (size - std::ssize(next)) / (direction > 0 ? 2 : 1);
      const auto end = violators.begin() + std::min(room, std::ssize(violators));
      std::partial_sort(violators.begin(), end, violators.end());
      for (auto it = violators.begin(); it != end; ++it) {
        next.push_back(it->second);
        is_taken[it->second] = true;
      }
    }
    set_ = std::move(next);
    fill_gram(kept);
  }

  // The set begins with the variables that had the places `kept` in the previous one.
  void fill_gram(const std::vector<Index>& kept) {
    const Index size = std::ssize(set_), old = std::ssize(kept);
    std::vector<Index> samples(size);
    for (Index k = 0; k < size; ++k) samples[k] = samples_[set_[k]];
    Matrix<float> gram(size, round_up(size, kSmoPadding));
    gram.rightCols(gram.cols() - size).setZero();
    gram.topLeftCorner(old, old) = gram_(kept, kept);
    kernel_.block(Samples(samples).subspan(old), samples, gram.data() + old * gram.cols(),
                  gram.cols());
    gram.block(0, old, old, size - old) = gram.block(old, 0, size - old, old).transpose();
    gram_ = std::move(gram);
    largest_kernel_ = std::max<double>(largest_kernel_, gram_.cwiseAbs().maxCoeff());
  }

  // Gives the variables at `places` new values. Returns whether any changed.
  bool commit(std::span<const Index> places, const Array<double>& values) {
    std::vector<Index> changed;
    std::vector<double> steps;
    for (std::size_t k = 0; k < places.size(); ++k) {
      const double step = values[k] - std::exchange(all_.value[places[k]], values[k]);
      if (step == 0) continue;
      changed.push_back(samples_[places[k]]);
      steps.push_back(step);
    }
    double* gradient = all_.gradient.data();
    for (const SignedGroup& group : groups_) {
      group.columns->subtract(changed, steps, gradient);
      gradient += group.samples.size();
    }
    return !changed.empty();
  }

  double intercept() const {
    const auto is_free = all_.value > all_.low && all_.value < all_.high;
    if (is_free.any()) return is_free.select(all_.gradient, 0).sum() / double(is_free.count());
    const Extremes extremes(all_);
    if (std::isfinite(extremes.gap())) return (extremes.top + extremes.bottom) / 2;
    return std::isfinite(extremes.top) - std::isfinite(extremes.bottom);  // A side has no samples.
  }

  KernelMatrix& kernel_;
  std::span<const SignedGroup> groups_;
  std::vector<Index> samples_;
  Array<double> signs_;
  DualVariables all_;
  std::vector<Index> set_;  // Places in `all_`.
  Matrix<float> gram_;      // Of `set_`.
  double largest_kernel_ = 0;
};

}  // namespace

BinarySvm solve_binary(KernelMatrix& kernel, std::span<const SignedGroup> groups,
                       std::span<const double> costs, const Array<double>& start,
                       const SvmOptions& options) {
  Decomposition decomposition(kernel, groups, costs);
  if (start.size() > 0) decomposition.move_to(start);
  return decomposition.solve(options);
}

}  // namespace sightkit
