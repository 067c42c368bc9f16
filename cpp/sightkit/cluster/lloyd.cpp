#include "sightkit/cluster/lloyd.h"

#include <cfloat>
#include <cmath>
#include <numeric>

#include "sightkit/cluster/cluster_sums.h"
#include "sightkit/distance/few_rows.h"
#include "sightkit/distance/index.h"
#include "sightkit/parallel/pool.h"

namespace sightkit {
namespace {

constexpr Index kMostPerTask = 1536;
// Sums are rebuilt when the inertia has fallen this far, lest a far point that has left a cluster
// leave its rounding error behind.
constexpr double kRebuildRatio = 1e-6;
// A group of centres must be enough work to be worth a bound. Narrow rows may get a tree instead.
constexpr Index kValuesPerGroup = 1 << 14, kTileCentres = 64, kMostGroups = 32,
                kNarrowestGrouped = 16;
constexpr int kPowerRounds = 4;
constexpr double kSlack = 1 + 1e-12;  // For the rounding of distances.

// Splits `members` along their main direction, again and again, into `groups` runs of near centres.
// The runs are whole tiles long.
void split_into_groups(const Matrix<double>& centres, std::span<Index> members, Index first_group,
                       Index groups, std::vector<Index>& group_of) {
  if (groups == 1) {
    for (const Index c : members) group_of[c] = first_group;
    return;
  }
  Eigen::RowVectorXd mean = Eigen::RowVectorXd::Zero(centres.cols());
  for (const Index c : members) mean += centres.row(c) / double(members.size());
  Eigen::RowVectorXd direction = centres.row(members[0]) - mean;
  std::vector<std::pair<double, Index>> order(members.size());
  for (int round = 0; round < kPowerRounds; ++round) {
    const Eigen::RowVectorXd unit = direction.normalized();
    direction.setZero();
    for (std::size_t m = 0; m < members.size(); ++m) {
      const double along = (centres.row(members[m]) - mean).dot(unit);
      order[m] = {along == along ? along : 0, members[m]};
      direction += along * (centres.row(members[m]) - mean);
    }
  }
  std::ranges::sort(order);
  for (std::size_t m = 0; m < members.size(); ++m) members[m] = order[m].second;
  const Index left = groups / 2,
              middle = std::ssize(members) / kTileCentres * left / groups * kTileCentres;
  split_into_groups(centres, members.first(middle), first_group, left, group_of);
  split_into_groups(centres, members.subspan(middle), first_group + left, groups - left, group_of);
}

Index count_groups(const Matrix<double>& centres) {
  const Index by_work = centres.size() / kValuesPerGroup, by_tiles = centres.rows() / kTileCentres;
  return centres.cols() < kNarrowestGrouped
             ? 1
             : std::clamp<Index>(std::min(by_work, by_tiles), 1, kMostGroups);
}

// Few wide points must still give each thread several tasks.
Index points_per_task(const Rows& data) {
  const Index even = divide_up(data.count(), 4 * num_threads());
  return std::min(kMostPerTask, round_up(std::max(even, chunk_for(data.width())), 48));
}

class Lloyd {
 public:
  Lloyd(const Rows& data, std::span<const double> weights, Matrix<double> centres)
      : data_(data),
        weights_(weights),
        sums_(data, weights),
        centres_(std::move(centres)),
        shifts_(Array<double>::Zero(centres_.rows())),
        labels_(Array<Index>::Constant(data.count(), -1)),
        distances_(Array<double>::Constant(data.count(), kInfinity<double>)),
        bounds_(Matrix<float>::Zero(data.count(), count_groups(centres_))),
        task_(points_per_task(data)),
        moves_(divide_up(data.count(), task_)) {
    for (Index c = 0; c < centres_.rows(); ++c) place(c, centres_.row(c));
    if (bounds_.cols() == 1) return;
    std::vector<Index> members(centres_.rows());
    std::iota(members.begin(), members.end(), 0);
    groups_.resize(members.size());
    split_into_groups(centres_, members, 0, bounds_.cols(), groups_);
  }

  // Gives each point its nearest centre, and returns the inertia.
  double assign() {
    Array<float> drift = Array<float>::Zero(bounds_.cols());  // The largest shift in each group.
    for (Index c = 0; c < shifts_.size(); ++c) {
      float& largest = drift[groups_.empty() ? 0 : groups_[c]];
      largest = std::max(largest, float(shifts_[c] * (1 + FLT_EPSILON) + FLT_MIN));
    }
    const auto reassign_by = [&](const auto& finder) {
      parallel_chunks(data_.count(), task_,
                      [&](Index begin, Index end) { reassign(finder, drift, begin, end); });
    };
    if (FewRows::suits(centres_.rows(), centres_.cols())) {
      reassign_by(FewRows(centres_));
    } else {
      Matrix<float> narrow;
      if (is_narrow()) narrow = centres_.cast<float>();
      const Rows centres = is_narrow() ? Rows(narrow) : Rows(centres_);
      reassign_by(SearchIndex(centres, {}, data_.element(), groups_));
    }
    shifts_.setZero();
    if (inertia_at_rebuild_ >= 0) {
      sums_.apply(moves_, labels_);
      const double total = sums_.inertia(centres_);
      if (total > kRebuildRatio * inertia_at_rebuild_) return total;
    }
    return rebuild();
  }

  // Sums the clusters afresh, and returns the inertia.
  double rebuild() {
    sums_.rebuild(centres_, labels_);
    return inertia_at_rebuild_ = sums_.inertia(centres_);
  }

  // Moves each empty cluster onto a far point. Returns whether any moved.
  bool refill() {
    std::vector<Index> empty, far;
    for (Index c = 0; c < centres_.rows(); ++c) {
      if (sums_.size(c) == 0) empty.push_back(c);
    }
    if (empty.empty()) return false;
    const ExactDistance to_centre({}, data_, centres_);
    parallel_chunks(data_.count(), task_, [&](Index begin, Index end) {
      for (Index i = begin; i < end; ++i)
        distances_[i] = to_centre(data_[i], &centres_(labels_[i], 0));
    });
    for (Index i = 0; i < data_.count(); ++i) {
      if (distances_[i] > 0 && weights_[i] > 0) far.push_back(i);
    }
    const auto is_nearer = [&](Index a, Index b) {
      return std::pair(distances_[a], b) < std::pair(distances_[b], a);
    };
    std::ranges::make_heap(far, is_nearer);
    const ExactDistance between_points({}, data_, data_);
    std::size_t filled = 0;
    for (Index last = -1; filled < empty.size() && !far.empty(); far.pop_back()) {
      std::ranges::pop_heap(far, is_nearer);
      const Index point = far.back(), cluster = empty[filled];
      if (sums_.size(labels_[point]) < 2) continue;
      if (last >= 0 && between_points(data_[point], data_[last]) == 0) continue;
      sums_.add(labels_[point], point, -1);
      sums_.restart(cluster, point);
      place(cluster, sums_.mean(cluster));
      labels_[point] = cluster;
      distances_[point] = 0;
      bounds_.row(point).setZero();
      last = point;
      ++filled;
    }
    return filled > 0;
  }

  // Moves each centre to its mean, and returns the sum of the squared moves.
  double recentre() {
    parallel_chunks(centres_.rows(), chunk_for(data_.width()), [&](Index begin, Index end) {
      for (Index c = begin; c < end; ++c) {
        if (sums_.size(c) > 0) place(c, sums_.mean(c));
      }
    });
    return shifts_.square().sum();
  }

  // The mean variance of the columns, from the inertia: within the clusters plus between them.
  double variance(double inertia) const {
    return std::max(0.0, inertia + sums_.scatter(centres_)) / double(data_.width()) /
           as_array(weights_.data(), data_.count()).sum();
  }

  Clustering finish(std::vector<double> inertia) {
    return {std::move(centres_), std::move(labels_), std::move(inertia)};
  }

 private:
  bool is_narrow() const { return data_.element() != Element::float64; }

  template <class Position>
  void place(Index cluster, const Position& position) {
    double squares = 0;
    for (Index k = 0; k < centres_.cols(); ++k) {
      const double value = is_narrow() ? float(position[k]) : position[k];
      squares += (value - centres_(cluster, k)) * (value - centres_(cluster, k));
      centres_(cluster, k) = value;
    }
    shifts_[cluster] += std::sqrt(squares);
  }

  // Loosens the bounds by what the centres have moved, and lists the points that they leave open.
  Index open_points(const Array<float>& drift, Index begin, Index end, Index* open) {
    Index count = 0;
    const auto loosen = [&](Index groups) SIGHTKIT_INLINE {
      for (Index i = begin; i < end; ++i) {
        float *const own = bounds_.data() + i * groups, least = kInfinity<float>;
        for (Index g = 0; g < groups; ++g) {
          least = std::min(least, own[g] = own[g] * (1 - 2 * FLT_EPSILON) - drift[g]);
        }
        distances_[i] = (distances_[i] + shifts_[std::max<Index>(labels_[i], 0)]) * kSlack;
        open[count] = i;
        count += !(distances_[i] < least);
      }
    };
    bounds_.cols() == 1 ? loosen(1) : loosen(bounds_.cols());
    return count;
  }

  // These two fill `ids` and `distances` for the `open` points, and renew their bounds. They may
  // drop points that prove to be settled, and return how many are left.
  Index find(const FewRows& centres, Index* open, Index count, Index* ids, double* distances) {
    double others[kMostPerTask];
    centres.nearest(data_.select({open, open + count}), ids, distances, others);
    for (Index j = 0; j < count; ++j) {
      bounds_(open[j], 0) =
          float(std::min<double>(others[j] * (1 - FLT_EPSILON) - FLT_MIN, FLT_MAX));
    }
    return count;
  }

  Index find(const SearchIndex& centres, Index* open, Index count, Index* ids, double* distances) {
    const ExactDistance exact({}, data_, centres.base());
    float* bounds[kMostPerTask];
    Index left = 0;
    for (Index j = 0; j < count; ++j) {
      if (j + 2 < count) data_.prefetch(open[j + 2]);
      const Index i = open[left] = open[j];
      ids[left] = labels_[i];
      if (ids[left] >= 0) distances_[i] = exact(data_[i], centres.base()[ids[left]]);
      distances[left] = distances_[i];
      bounds[left] = &bounds_(i, 0);
      left += !(distances_[i] < bounds_.row(i).minCoeff());
    }
    centres.improve_nearest(data_.select({open, open + left}), groups_, ids, distances, bounds);
    return left;
  }

  template <class Finder>
  void reassign(const Finder& centres, const Array<float>& drift, Index begin, Index end) {
    Index open[kMostPerTask], ids[kMostPerTask];
    double distances[kMostPerTask];
    const Index count = find(centres, open, open_points(drift, begin, end, open), ids, distances);
    Move moves[kMostPerTask];
    Index moved = 0;
    for (Index j = 0; j < count; ++j) {
      const Index i = open[j];
      moves[moved] = {i, labels_[i]};
      moved += ids[j] != labels_[i] && labels_[i] >= 0;
      labels_[i] = ids[j];
      distances_[i] = distances[j];
    }
    moves_[begin / task_].assign(moves, moves + moved);
  }

  Rows data_;
  std::span<const double> weights_;
  ClusterSums sums_;
  double inertia_at_rebuild_ = std::numeric_limits<double>::quiet_NaN();
  Matrix<double> centres_;
  Array<double> shifts_;  // How far each centre has moved since the last assignment.
  Array<Index> labels_;
  Array<double> distances_;    // A point's own centre is no further.
  std::vector<Index> groups_;  // Of each centre. Empty if there is one.
  Matrix<float> bounds_;       // For each point and group: no centre there but its own is nearer.
  Index task_;                 // Its points.
  std::vector<std::vector<Move>> moves_;
};

}  // namespace

Clustering lloyd(const Rows& data, std::span<const double> weights, Matrix<double> centres,
                 int max_rounds, double tolerance) {
  require(std::ssize(weights) == data.count(), "there must be one weight for each row");
  require(data.count() > 0 && centres.size() > 0, "k-means needs rows and centres");
  require(centres.cols() == data.width(), "the centres and the data differ in width");
  Lloyd state(data, weights, std::move(centres));
  std::vector<double> inertia{state.assign()};
  require(std::isfinite(inertia[0]), "the values or the weights are too large: scale them down");
  double small_move = 0;
  for (int round = 0; round < max_rounds; ++round) {
    if (round <= 1) small_move = tolerance * state.variance(inertia.back());
    state.refill();
    const double moved = state.recentre();
    inertia.push_back(state.assign());
    if (moved <= small_move) break;
  }
  while (state.refill()) inertia.back() = state.assign();
  return state.finish(std::move(inertia));
}

}  // namespace sightkit
