#include "sightkit/cluster/lloyd.h"

#include <cmath>
#include <numeric>

#include "sightkit/distance/index.h"
#include "sightkit/parallel/pool.h"

namespace sightkit {
namespace {

constexpr Index kPointsPerTask = 1536;
// Sums are rebuilt when the inertia has fallen this far, lest a far point that has left a cluster
// leave its rounding error behind.
constexpr double kRebuildRatio = 1e-6;

struct Move {
  Index point, from;
};

// The weighted sum of each cluster's points, taken from a point near them to keep offsets out.
class ClusterSums {
 public:
  ClusterSums(const Rows& data, std::span<const double> weights) : data_(data), weights_(weights) {}

  void rebuild(const Matrix<double>& centres, const Array<Index>& labels) {
    origins_ = centres;
    sums_.setZero(centres.rows(), centres.cols());
    masses_.setZero(centres.rows());
    sizes_.setZero(centres.rows());
    by_owner([&](auto add) {
      for (Index i = 0; i < data_.count(); ++i) add(labels[i], i, +1);
    });
  }

  void apply(const std::vector<std::vector<Move>>& moves, const Array<Index>& labels) {
    by_owner([&](auto add) {
      for (const auto& part : moves) {
        for (std::size_t m = 0; m < part.size(); ++m) {
          if (m + 4 < part.size()) data_.prefetch(part[m + 4].point);
          add(part[m].from, part[m].point, -1);
          add(labels[part[m].point], part[m].point, +1);
        }
      }
    });
  }

  void add(Index cluster, Index point, int sign) {
    if (weights_[point] == 0) return;
    const double weight = sign * weights_[point];
    masses_[cluster] += weight;
    sizes_[cluster] += sign;
    data_.with_row(point, [&](auto row) {
      double* sum = &sums_(cluster, 0);
      const double* origin = &origins_(cluster, 0);
      const auto* values = row.data();
      for (Index k = 0; k < row.size(); ++k) sum[k] += weight * (double(values[k]) - origin[k]);
    });
  }

  // Makes `point` the whole of an empty cluster.
  void restart(Index cluster, Index point) {
    data_.with_row(point, [&](auto row) { origins_.row(cluster) = row.template cast<double>(); });
    sums_.row(cluster).setZero();
    masses_[cluster] = 0;
    add(cluster, point, +1);
  }

  Index size(Index cluster) const { return sizes_[cluster]; }
  auto mean(Index cluster) const {
    return origins_.row(cluster) + sums_.row(cluster) / masses_[cluster];
  }

  // What the squared distances to the overall mean exceed those to `centres` by.
  double scatter(const Matrix<double>& centres) const {
    Eigen::RowVectorXd overall = Eigen::RowVectorXd::Zero(centres.cols());
    for (Index c = 0; c < centres.rows(); ++c) {
      if (size(c) > 0) overall += masses_[c] * mean(c);
    }
    overall /= masses_.sum();
    double total = 0;
    for (Index c = 0; c < centres.rows(); ++c) {
      if (size(c) == 0) continue;
      total += masses_[c] *
               ((mean(c) - overall).squaredNorm() - (mean(c) - centres.row(c)).squaredNorm());
    }
    return total;
  }

 private:
  // Each thread owns a range of clusters, so every sum grows in point order on any thread count.
  template <class Walk>
  void by_owner(Walk walk) {
    const Index clusters = sums_.rows();
    parallel_chunks(clusters, round_up(divide_up(clusters, num_threads()), 8),
                    [&](Index begin, Index end) {
                      Index seen = 0;
                      walk([&](Index cluster, Index point, int sign) {
                        if (++seen % (1 << 16) == 0) checkpoint();
                        if (cluster >= begin && cluster < end) add(cluster, point, sign);
                      });
                    });
  }

  Rows data_;
  std::span<const double> weights_;
  Matrix<double> origins_, sums_;
  Array<double> masses_;
  Array<Index> sizes_;
};

class Lloyd {
 public:
  Lloyd(const Rows& data, std::span<const double> weights, Matrix<double> centres)
      : data_(data),
        weights_(weights),
        sums_(data, weights),
        centres_(std::move(centres)),
        shifts_(Array<double>::Zero(centres_.rows())),
        labels_(Array<Index>::Constant(data.count(), -1)),
        distances_(data.count()),
        bounds_(data.count()),
        moves_(divide_up(data.count(), kPointsPerTask)) {
    for (Index c = 0; c < centres_.rows(); ++c) place(c, centres_.row(c));
  }

  // Gives each point its nearest centre, and returns the inertia.
  double assign() {
    Matrix<float> narrow;
    if (is_narrow()) narrow = centres_.cast<float>();
    const SearchIndex index(is_narrow() ? Rows(narrow) : Rows(centres_), {}, data_.element());
    const double drift = shifts_.maxCoeff() * (1 + 1e-9);
    Array<double> inertia(moves_.size());
    parallel_chunks(data_.count(), kPointsPerTask, [&](Index begin, Index end) {
      reassign(index, drift, begin, end);
      inertia[begin / kPointsPerTask] = (as_array(weights_.data() + begin, end - begin) *
                                         distances_.segment(begin, end - begin).square())
                                            .sum();
    });
    shifts_.setZero();
    const double total = inertia.sum();
    if (total >= kRebuildRatio * inertia_at_rebuild_) {
      sums_.apply(moves_, labels_);
    } else {
      sums_.rebuild(centres_, labels_);
      inertia_at_rebuild_ = total;
    }
    return total;
  }

  // Moves each empty cluster onto a far point. Returns whether any moved.
  bool refill() {
    std::vector<Index> empty, far;
    for (Index c = 0; c < centres_.rows(); ++c) {
      if (sums_.size(c) == 0) empty.push_back(c);
    }
    if (empty.empty()) return false;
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
      bounds_[point] = 0;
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

  void reassign(const SearchIndex& index, double drift, Index begin, Index end) {
    const ExactDistance exact({}, data_, index.base());
    Index open[kPointsPerTask], ids[kPointsPerTask], count = 0;
    double distances[kPointsPerTask], bounds[kPointsPerTask];
    for (Index i = begin; i < end; ++i) {
      const Index label = labels_[i];
      if (label >= 0) {
        if (i + 4 < end) index.base().prefetch(labels_[i + 4]);
        if (shifts_[label] > 0) distances_[i] = exact(data_[i], index.base()[label]);
        bounds_[i] -= drift;
      }
      open[count] = i;
      ids[count] = label;
      distances[count] = label >= 0 ? distances_[i] : 0;
      count += label < 0 || !(distances_[i] < bounds_[i]);
    }
    index.improve_nearest(data_.select({open, open + count}), ids, distances, bounds);
    auto& moves = moves_[begin / kPointsPerTask];
    moves.clear();
    for (Index j = 0; j < count; ++j) {
      const Index i = open[j];
      if (ids[j] != labels_[i]) moves.push_back({i, labels_[i]});
      labels_[i] = ids[j];
      distances_[i] = distances[j];
      bounds_[i] = bounds[j];
    }
  }

  Rows data_;
  std::span<const double> weights_;
  ClusterSums sums_;
  double inertia_at_rebuild_ = std::numeric_limits<double>::quiet_NaN();
  Matrix<double> centres_;
  Array<double> shifts_;  // How far each centre has moved since the last assignment.
  Array<Index> labels_;
  Array<double> distances_;  // To a point's own centre.
  Array<double> bounds_;     // No other centre is nearer.
  std::vector<std::vector<Move>> moves_;
};

}  // namespace

Clustering lloyd(const Rows& data, std::span<const double> weights, Matrix<double> centres,
                 int max_rounds, double tolerance) {
  require(std::ssize(weights) == data.count(), "there must be one weight for each row");
  require(data.count() > 0 && centres.rows() > 0, "k-means needs rows and centres");
  require(centres.cols() == data.width(), "the centres and the data differ in width");
  Lloyd state(data, weights, std::move(centres));
  std::vector<double> inertia{state.assign()};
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
