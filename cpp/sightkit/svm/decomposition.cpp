#include "sightkit/svm/decomposition.h"

#include <cfloat>
#include <cmath>
#include <numeric>
#include <utility>

#include "sightkit/parallel/pool.h"
#include "sightkit/svm/working_set.h"

namespace sightkit {
namespace {

constexpr double kRoundShare = 0.1;  // A round ends when its set's gap is this share of the whole.
constexpr double kShrunkShare = 0.01;  // And a shrunk problem when its gap is this share.
constexpr Index kStepsPerVariable = 100;
constexpr Index kRoundsPerShrinking = 4;
constexpr double kLeastSeparation = 4 * FLT_EPSILON;  // Squared, as a share of the kernel.

// What a problem and its shrunk parts have in common.
struct Progress {
  KernelMatrix& kernel;
  bool may_shrink;
  Index steps_left;
  double largest_kernel = 0;
  SvmStatus status = SvmStatus::solved;
};

class Decomposition {
 public:
  Decomposition(Progress& progress, std::span<const SignedGroup> groups, DualVariables variables)
      : progress_(progress), groups_(groups), all_(std::move(variables)) {
    for (const SignedGroup& group : groups) {
      samples_.insert(samples_.end(), group.samples.begin(), group.samples.end());
    }
  }

  const DualVariables& variables() const { return all_; }
  Samples samples() const { return samples_; }

  // Gives the variables at `places` new values. Returns how many changed.
  Index commit(std::span<const Index> places, const Array<double>& values) {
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
    return std::ssize(changed);
  }

  // `signs` is empty unless the margin is hard.
  void solve(double tolerance, const Array<double>& signs = {}) {
    Index updates = 0;  // Kernel rows subtracted since the last shrinking.
    for (Index round = 1; progress_.status == SvmStatus::solved; ++round) {
      checkpoint();
      const Extremes extremes(all_);
      if (!(extremes.gap() > tolerance)) return;
      if (progress_.may_shrink && round % kRoundsPerShrinking == 0 &&
          shrink(extremes, tolerance, updates)) {
        updates = 0;
        continue;
      }
      set_.choose(all_, extremes, samples_, progress_.kernel);
      progress_.largest_kernel =
          std::max<double>(progress_.largest_kernel, set_.gram().cwiseAbs().maxCoeff());
      DualVariables part = all_.select(set_.places());
      const Index steps =
          smo(set_.gram(), part,
              std::max(tolerance, set_.is_whole() ? 0 : kRoundShare * extremes.gap()),
              std::min(progress_.steps_left, kStepsPerVariable * part.size()));
      progress_.steps_left -= steps;
      const Index changed =
          set_.is_whole() ? commit_whole(part.value) : commit(set_.places(), part.value);
      updates += changed;
      if (changed == 0)
        progress_.status = steps > 0 ? SvmStatus::out_of_precision : SvmStatus::out_of_steps;
      if (signs.size() > 0 && changed > 0) stretch(signs);
    }
  }

 private:
  // A set of all the variables has the kernel's rows already.
  Index commit_whole(const Array<double>& values) {
    const auto places = set_.places();
    Array<double> change = Array<double>::Zero(values.size());
    Index changed = 0;
    for (Index k = 0; k < values.size(); ++k) {
      const double step = values[k] - std::exchange(all_.value[places[k]], values[k]);
      if (step == 0) continue;
      ++changed;
      const float* row = &set_.gram()(k, 0);
      for (Index j = 0; j < values.size(); ++j) change[j] += step * row[j];
    }
    all_.gradient(places) -= change;
    return changed;
  }

  // Solves for the variables that may still move as a problem of their own, whose kernel rows are
  // short. Those rows must be computed anew, so it waits until the long ones have cost as much.
  bool shrink(const Extremes& extremes, double tolerance, Index updates) {
    const auto is_open = (all_.value < all_.high && all_.gradient >= extremes.bottom) ||
                         (all_.value > all_.low && all_.gradient <= extremes.top);
    const double size = double(all_.size()), open = double(is_open.count());
    if (set_.is_whole() || 2 * open > size) return false;
    const double free = double((all_.value < all_.high && all_.value > all_.low).count());
    const double cost = progress_.kernel.cost();
    const double missed = std::max(0.0, 1 - double(progress_.kernel.capacity()) / (free * size));
    // Each support vector had to be subtracted once in any case.
    const double repeats = double(updates - (has_shrunk_ ? 0 : (all_.value != 0).count()));
    if (repeats * (size - open) * (1 + missed * cost) < free * open * cost) return false;

    std::vector<Index> places, samples;
    for (Index i = 0; i < all_.size(); ++i) {
      if (!is_open(i)) continue;
      places.push_back(i);
      samples.push_back(samples_[i]);
    }
    const auto columns = progress_.kernel.columns(samples);
    const SignedGroup group{samples, columns.get(), 0};
    Decomposition part(progress_, {&group, 1}, all_.select(places));
    part.solve(std::max(tolerance, kShrunkShare * extremes.gap()));
    commit(places, part.all_.value);
    return has_shrunk_ = true;
  }

  // Without bounds, any multiple of the coefficients is feasible, and the best is known. They also
  // name a point in the hull of each class, and if those two all but meet there is no margin.
  void stretch(const Array<double>& signs) {
    const double total = all_.value.abs().sum(),
                 squared_norm = (all_.value * (signs - all_.gradient)).sum();
    if (4 * squared_norm <= kLeastSeparation * progress_.largest_kernel * total * total) {
      progress_.status = SvmStatus::inseparable;
    } else if (const double factor = total / squared_norm; factor > 1.05) {
      all_.value *= factor;
      all_.gradient = signs - factor * (signs - all_.gradient);
    }
  }

  Progress& progress_;
  std::span<const SignedGroup> groups_;
  std::vector<Index> samples_;
  DualVariables all_;
  WorkingSet set_;
  bool has_shrunk_ = false;
};

// Clips the values to their bounds, and scales the heavier sign down until they sum to zero.
Array<double> feasible(const DualVariables& bounds, const Array<double>& start) {
  const Array<double> values = start.max(bounds.low).min(bounds.high);
  const double up = values.max(0.0).sum(), down = -values.min(0.0).sum(), both = std::min(up, down);
  if (std::abs(up - down) <= 1e-12 * (up + down)) return values;
  return (values > 0)
      .select(values * (both / std::max(up, DBL_MIN)), values * (both / std::max(down, DBL_MIN)));
}

// Whether rounding in the kernel among the heaviest support vectors outweighs the margin.
bool is_lost_in_rounding(const Array<double>& values, Samples samples, KernelMatrix& kernel) {
  constexpr Index kHeaviest = 32;
  std::vector<Index> heaviest(values.size());
  std::iota(heaviest.begin(), heaviest.end(), 0);
  const Index count = std::min(kHeaviest, Index((values != 0).count()));
  std::ranges::partial_sort(heaviest, heaviest.begin() + count, {},
                            [&](Index i) { return -std::abs(values[i]); });
  heaviest.resize(count);
  const Eigen::VectorXd weights = values(heaviest).abs();
  for (Index& i : heaviest) i = samples[i];
  Matrix<float> gram(count, count);
  kernel.block(heaviest, heaviest, gram.data(), count);
  return FLT_EPSILON *
             (weights.asDiagonal() * gram.cast<double>().cwiseAbs()).rowwise().mean().maxCoeff() >
         1;
}

double intercept(const DualVariables& all) {
  const auto is_free = all.value > all.low && all.value < all.high;
  if (is_free.any()) return is_free.select(all.gradient, 0).sum() / double(is_free.count());
  const Extremes extremes(all);
  if (std::isfinite(extremes.gap())) return (extremes.top + extremes.bottom) / 2;
  return std::isfinite(extremes.top) - std::isfinite(extremes.bottom);  // A side has no samples.
}

}  // namespace

BinarySvm solve_binary(KernelMatrix& kernel, std::span<const SignedGroup> groups,
                       std::span<const double> costs, const Array<double>& start,
                       const SvmOptions& options) {
  Index size = 0;
  for (const SignedGroup& group : groups) size += std::ssize(group.samples);
  Array<double> signs(size), bounds(size);
  for (Index at = 0; const SignedGroup& group : groups) {
    for (const Index sample : group.samples) {
      signs[at] = group.sign;
      bounds[at++] = group.sign * costs[sample];
    }
  }
  const bool is_hard = (bounds == 0 || bounds.isInf()).all();
  const Index max_steps = options.max_steps >= 0
                              ? options.max_steps
                              : std::max<Index>(10'000'000, kStepsPerVariable * size);
  Progress progress{kernel, options.shrinking && !is_hard, max_steps};
  Decomposition problem(progress, groups,
                        {Array<double>::Zero(size), bounds.min(0.0), bounds.max(0.0), signs});
  const DualVariables& all = problem.variables();
  if (start.size() > 0) {
    std::vector<Index> everything(size);
    std::iota(everything.begin(), everything.end(), 0);
    problem.commit(everything, feasible(all, start));
  }
  problem.solve(options.tolerance, is_hard ? signs : Array<double>());

  require(all.gradient.allFinite(), "the kernel's values are too large: scale the data down");
  if (FLT_EPSILON * progress.largest_kernel * all.value.abs().maxCoeff() > 1 &&
      is_lost_in_rounding(all.value, problem.samples(), kernel)) {
    progress.status = std::max(progress.status, SvmStatus::out_of_precision);
  }
  return {all.value, intercept(all), (all.value * (signs - all.gradient)).sum(),
          max_steps - progress.steps_left, progress.status};
}

}  // namespace sightkit
