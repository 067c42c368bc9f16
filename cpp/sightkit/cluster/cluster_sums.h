// The running sums from which k-means takes its means.
#pragma once

#include <vector>

#include "sightkit/parallel/pool.h"
#include "sightkit/simd/vector.h"

namespace sightkit {

struct Move {
  Index point, from;
};

// The weighted sum of each cluster's points and of their squares, taken from a point near them to
// keep offsets out.
class ClusterSums {
 public:
  ClusterSums(const Rows& data, std::span<const double> weights) : data_(data), weights_(weights) {}

  void rebuild(const Matrix<double>& centres, const Array<Index>& labels) {
    origins_ = centres;
    sums_.setZero(centres.rows(), centres.cols());
    masses_.setZero(centres.rows());
    squares_.setZero(centres.rows());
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
      constexpr Index kLanes = simd::kLanes<double>;
      Index k = 0;
      double square = 0;
      if (row.size() >= kLanes) {
        simd::Doubles squares{};
        for (; k + kLanes <= row.size(); k += kLanes) {
          const simd::Doubles gap = simd::load_doubles(values + k) - simd::load(origin + k);
          simd::store(sum + k, simd::load(sum + k) + weight * gap);
          squares += gap * gap;
        }
        square = simd::reduce(squares, simd::add);
      }
      for (; k < row.size(); ++k) {
        const double gap = double(values[k]) - origin[k];
        sum[k] += weight * gap;
        square += gap * gap;
      }
      squares_[cluster] += weight * square;
    });
  }

  // Makes `point` the whole of an empty cluster.
  void restart(Index cluster, Index point) {
    data_.with_row(point, [&](auto row) { origins_.row(cluster) = row.template cast<double>(); });
    sums_.row(cluster).setZero();
    masses_[cluster] = squares_[cluster] = 0;
    add(cluster, point, +1);
  }

  Index size(Index cluster) const { return sizes_[cluster]; }
  auto mean(Index cluster) const {
    return origins_.row(cluster) + sums_.row(cluster) / masses_[cluster];
  }

  // The weighted sum of the squared distances from the points to their clusters' `centres`.
  double inertia(const Matrix<double>& centres) const {
    double total = 0;
    for (Index c = 0; c < centres.rows(); ++c) {
      const auto shift = centres.row(c) - origins_.row(c);
      if (size(c) > 0) total += squares_[c] + shift.dot(masses_[c] * shift - 2 * sums_.row(c));
    }
    return total;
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
    // Narrow sums would share cache lines.
    const Index unit = data_.width() < 256 ? 8 : 1;
    parallel_chunks(clusters, round_up(divide_up(clusters, num_threads()), unit),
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
  Array<double> masses_, squares_;
  Array<Index> sizes_;
};

}  // namespace sightkit
