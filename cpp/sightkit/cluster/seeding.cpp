#include "sightkit/cluster/seeding.h"

#include <cmath>
#include <random>
#include <utility>

#include "sightkit/distance/metric.h"
#include "sightkit/distance/panels.h"
#include "sightkit/distance/range.h"
#include "sightkit/parallel/pool.h"

namespace sightkit {
namespace {

constexpr Index kCentresPerNewOne = 8;  // A batch adds at most one centre for this many.
constexpr Index kLargestBatch = 64;
constexpr Index kPointsPerTask = 2048, kPointsPerStep = 48;

template <class Real>
class Seeder {
 public:
  Seeder(const Rows& data, std::span<const double> weights, std::uint64_t seed)
      : data_(data),
        weights_(as_array(weights.data(), data.count())),
        exact_({}, data, data),
        random_(seed),
        squares_(Array<Real>::Constant(data.count(), kInfinity<Real>)),
        masses_(weights_),
        task_masses_(divide_up(data.count(), kPointsPerTask)) {
    for (Index task = 0; task < task_masses_.size(); ++task) accumulate(task);
  }

  std::vector<Index> run(Index count) {
    const Index trials = 2 + Index(std::log(double(count)));
    std::vector<Index> centres = draw(1);
    for (Index known = 0; std::ssize(centres) < count;) {
      const Index size = std::ssize(centres);
      cover(std::span(centres).subspan(std::exchange(known, size)));
      if (!(task_masses_.sum() > 0)) break;
      const Index batch = std::clamp<Index>(size / kCentresPerNewOne, 1, kLargestBatch);
      choose(draw(std::min(batch, count - size) * trials), trials, centres);
    }
    centres.resize(count, centres[0]);
    return centres;
  }

 private:
  double uniform() { return std::ldexp(double(random_() >> 11), -53); }

  void accumulate(Index task) {
    const Index begin = task * kPointsPerTask;
    task_masses_[task] = masses_.segment(begin, task_size(begin)).sum();
  }
  Index task_size(Index begin) const { return std::min(kPointsPerTask, data_.count() - begin); }

  // Walks `masses` until they pass `target`, and leaves in it what remains. Never stops on a zero.
  static Index walk(const double* masses, Index count, double& target) {
    Index found = 0;
    for (Index i = 0; i < count; ++i) {
      if (!(masses[i] > 0)) continue;
      found = i;
      if (target < masses[i]) break;
      target -= masses[i];
    }
    return found;
  }

  std::vector<Index> draw(Index count) {
    std::vector<Index> points(count);
    const double total = task_masses_.sum();
    for (Index& point : points) {
      double target = uniform() * total;
      const Index begin = kPointsPerTask * walk(task_masses_.data(), task_masses_.size(), target);
      point = begin + walk(&masses_[begin], task_size(begin), target);
    }
    return points;
  }

  // Calls use(task, first point, squared distances from some points to `others`), task by task.
  template <class Use, class Done>
  void sweep(std::span<const Index> others, Use use, Done done) const {
    const Element type =
        Panels::working_type(Term::squared_difference, data_, data_, kElementOf<Real>);
    const Panels panels(Term::squared_difference, type, data_.select(others));
    parallel_chunks(data_.count(), kPointsPerTask, [&](Index begin, Index end) {
      Matrix<Real> squares(kPointsPerStep, others.size());
      for (Index first = begin; first < end; first += kPointsPerStep) {
        const Index last = std::min(end, first + kPointsPerStep);
        panels.sums(data_.slice(first, last), squares.data(), squares.cols());
        for (Index i = first; i < last; ++i) use(i, squares.row(i - first).array());
      }
      done(begin / kPointsPerTask);
    });
  }

  void cover(std::span<const Index> centres) {
    sweep(
        centres,
        [&](Index i, const auto& squares) {
          squares_[i] = std::min(squares_[i], squares.minCoeff());
          masses_[i] = weights_[i] * squares_[i];
        },
        [&](Index task) { accumulate(task); });
  }

  // Adds the best of each `trials` candidates that stay.
  void choose(const std::vector<Index>& candidates, Index trials, std::vector<Index>& centres) {
    // A task's row ends in padding, so that two threads never write one cache line.
    const Index count = std::ssize(candidates), stride = round_up(count, 32);
    Matrix<Real> parts = Matrix<Real>::Zero(task_masses_.size(), stride);
    const double per_weight = 1 / weights_.maxCoeff();
    sweep(
        candidates,
        [&](Index i, const auto& squares) {
          parts.row(i / kPointsPerTask).head(count).array() +=
              Real(weights_[i] * per_weight) * (squares_[i] - squares).max(Real{0});
        },
        [](Index) {});
    const Eigen::RowVectorXd gains = parts.template cast<double>().colwise().sum();

    const std::size_t known = centres.size();
    Index best = 0, survivors = 0;
    double best_gain = 0;
    for (Index c = 0; c < count; ++c) {
      double share = 1;  // Of its squared distance that the batch's centres have left.
      for (const Index centre : std::span(centres).subspan(known)) {
        const double distance = exact_(data_[candidates[c]], data_[centre]);
        share = std::min(share, distance * distance / squares_[candidates[c]]);
      }
      if (uniform() >= share) continue;
      if (survivors == 0 || share * gains[c] > best_gain) {
        best = candidates[c];
        best_gain = share * gains[c];
      }
      if (++survivors == trials) {
        centres.push_back(best);
        survivors = 0;
      }
    }
  }

  Rows data_;
  Eigen::Map<const Array<double>> weights_;
  ExactDistance exact_;
  std::mt19937_64 random_;
  Array<Real> squares_;   // From each point to the nearest centre.
  Array<double> masses_;  // The chance of drawing each point, up to a factor.
  Array<double> task_masses_;
};

}  // namespace

std::vector<Index> seed_centres(const Rows& data, std::span<const double> weights, Index count,
                                std::uint64_t seed) {
  require(std::ssize(weights) == data.count(), "there must be one weight for each row");
  require(count > 0 && count <= data.count(), "k-means needs centres, and a row for each");
  if (needs_float64(data)) return Seeder<double>(data, weights, seed).run(count);
  return Seeder<float>(data, weights, seed).run(count);
}

}  // namespace sightkit
