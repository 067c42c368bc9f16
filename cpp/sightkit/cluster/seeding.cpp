#include "sightkit/cluster/seeding.h"

#include <cmath>
#include <random>
#include <utility>

#include "sightkit/distance/few_rows.h"
#include "sightkit/distance/metric.h"
#include "sightkit/distance/panels.h"
#include "sightkit/distance/range.h"
#include "sightkit/parallel/pool.h"

namespace sightkit {
namespace {

constexpr Index kCentresPerNewOne = 8;  // A batch adds at most one centre for this many.
constexpr Index kLargestBatch = 64;
constexpr Index kMostPerTask = 2048, kPointsPerStep = 48, kPointsPerTurn = 256;
constexpr Index kMostTurned = 12;  // More candidates fill the lanes of a tile.
constexpr Index kRowsPerKept = 4;  // In bytes.

template <class Real>
class Seeder {
 public:
  Seeder(const Rows& data, std::span<const double> weights, std::uint64_t seed)
      : data_(data),
        task_(std::min(kMostPerTask, round_up(4 * chunk_for(data.width()), kPointsPerTurn))),
        weights_(as_array(weights.data(), data.count())),
        shares_((weights_ / weights_.maxCoeff()).template cast<Real>()),
        exact_({}, data, data),
        random_(seed),
        squares_(Array<Real>::Constant(data.count(), kInfinity<Real>)),
        masses_(weights_),
        task_masses_(divide_up(data.count(), task_)) {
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
    const Index begin = task * task_;
    task_masses_[task] = masses_.segment(begin, task_size(begin)).sum();
  }
  Index task_size(Index begin) const { return std::min(task_, data_.count() - begin); }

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
      const Index begin = task_ * walk(task_masses_.data(), task_masses_.size(), target);
      point = begin + walk(&masses_[begin], task_size(begin), target);
    }
    return points;
  }

  // Calls use(first point, the squared distances from some points to `others`), task by task.
  template <class Use>
  void sweep(std::span<const Index> others, Use use) const {
    const Index count = std::ssize(others);
    const auto in_steps = [&](Index step, auto measure) {
      parallel_chunks(data_.count(), task_, [&](Index begin, Index end) {
        Matrix<Real> own;
        for (Index first = begin; first < end; first += step) {
          use(first, measure(data_.slice(first, std::min(end, first + step)), own));
        }
      });
    };
    if (count <= kMostTurned && FewRows::suits(count, data_.width())) {
      const FewRows few(data_.select(others));
      return in_steps(kPointsPerTurn, [&](const Rows& points, auto& squares) {
        few.squares(points, squares);
        return std::as_const(squares).leftCols(points.count()).transpose().array();
      });
    }
    const Element type =
        Panels::working_type(Term::squared_difference, data_, data_, kElementOf<Real>);
    const Panels panels(Term::squared_difference, type, data_.select(others));
    in_steps(kPointsPerStep, [&](const Rows& points, auto& squares) {
      squares.resize(points.count(), count);
      panels.sums(points, squares.data(), count);
      return std::as_const(squares).array();
    });
  }

  // Brings the distances and the chances up to date with the latest centres.
  void cover(std::span<const Index> centres) {
    if (kept_.size() == 0 && !centres.empty()) {
      sweep(centres, [&](Index first, const auto& squares) {
        auto own = squares_.segment(first, squares.rows());
        if (squares.IsRowMajor) own = own.min(squares.rowwise().minCoeff());
        for (Index c = 0; !squares.IsRowMajor && c < squares.cols(); ++c)
          own = own.min(squares.col(c));
      });
    }
    parallel_chunks(data_.count(), task_, [&](Index begin, Index end) {
      auto own = squares_.segment(begin, end - begin);
      for (const Index c : kept_.size() ? std::span(chosen_) : std::span<Index>()) {
        own = own.min(kept_.col(c).segment(begin, end - begin).array());
      }
      masses_.segment(begin, end - begin) =
          weights_.segment(begin, end - begin) * own.template cast<double>();
      accumulate(begin / task_);
    });
  }

  // Adds the best of each `trials` candidates that stay.
  void choose(const std::vector<Index>& candidates, Index trials, std::vector<Index>& centres) {
    // A task's row ends in padding, so that two threads never write one cache line.
    const Index count = std::ssize(candidates), stride = round_up(count, 32);
    Matrix<Real> parts = Matrix<Real>::Zero(task_masses_.size(), stride);
    // Distances that are small beside the rows are kept, which spares `cover` a pass over those.
    const Index row_bytes =
        data_.width() * with_type(data_.element(), [](auto x) { return Index{sizeof x}; });
    kept_.resize(kRowsPerKept * count * Index{sizeof(Real)} <= row_bytes ? data_.count() : 0,
                 count);
    chosen_.clear();
    sweep(candidates, [&](Index first, const auto& squares) {
      const auto weights = shares_.segment(first, squares.rows());
      const auto own = squares_.segment(first, squares.rows());
      auto sums = parts.row(first / task_).head(count).array();
      if (squares.IsRowMajor) {
        for (Index i = 0; i < squares.rows(); ++i)
          sums += weights[i] * (own[i] - squares.row(i)).max(Real{0});
      } else {
        for (Index c = 0; c < count; ++c)
          sums[c] += (weights * (own - squares.col(c)).max(Real{0})).sum();
      }
      if (kept_.size()) kept_.middleRows(first, squares.rows()) = squares.matrix();
    });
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
        best = c;
        best_gain = share * gains[c];
      }
      if (++survivors == trials) {
        centres.push_back(candidates[best]);
        chosen_.push_back(best);
        survivors = 0;
      }
    }
  }

  Rows data_;
  Index task_;  // Its points.
  Eigen::Map<const Array<double>> weights_;
  Array<Real> shares_;  // Of the largest weight.
  ExactDistance exact_;
  std::mt19937_64 random_;
  Array<Real> squares_;   // From each point to the nearest centre.
  Array<double> masses_;  // The chance of drawing each point, up to a factor.
  Array<double> task_masses_;
  Matrix<Real> kept_;          // Empty, or from each point to each of the latest candidates.
  std::vector<Index> chosen_;  // Those of them that became centres.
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
