// A homography around a point, and the pairs of keypoints that it is fitted to.
#pragma once

#include <vector>

#include "sightkit/retrieve/geometry.h"
#include "sightkit/simd/vector.h"

namespace sightkit {

// With (x, y) counted from the origin: (h0 x + h1 y + h2, h3 x + h4 y + h5) / (h6 x + h7 y + 1).
struct PlaneMap {
  using Terms = Eigen::Matrix<double, 8, 1>;

  double origin_x = 0, origin_y = 0;
  Terms h = Terms::Zero();

  Eigen::Matrix3d matrix() const {
    Eigen::Matrix3d around, shift;
    around << h[0], h[1], h[2], h[3], h[4], h[5], h[6], h[7], 1;
    shift << 1, 0, -origin_x, 0, 1, -origin_y, 0, 0, 1;
    return around * shift;
  }
};

// A turn and a zoom, as the complex number that multiplies a point.
template <class T>
struct Twist {
  T real, imaginary;

  T square() const { return real * real + imaginary * imaginary; }
};

// The pairs as columns, each image in units of its tolerance. Whole registers may be read.
class PairTable {
 public:
  PairTable(std::span<const Pair> pairs, float unit_a, float unit_b);

  Index count() const { return count_; }
  bool has_twists() const { return has_twists_; }
  Eigen::Vector2d a(Index i) const { return {ax_[i], ay_[i]}; }
  Eigen::Vector2d b(Index i) const { return {bx_[i], by_[i]}; }
  Twist<float> twist(Index i) const { return {real_[i], imaginary_[i]}; }

  // How well the pairs follow the similarity of this twist through pair `anchor`, whose error
  // grows with the distance from there. `followers`, if given, gets those that do at all.
  float follow(Index anchor, Twist<float> twist, std::vector<Index>* followers) const;

  // Sets each pair's closeness: 1 on the map, and 0 from `reach` tolerances off it, or where the
  // map is degenerate or turns or zooms otherwise than the pair. Returns their sum.
  float measure(const PlaneMap& map, float reach);

  // The pairs with any closeness, as last measured.
  std::vector<Index> inliers() const;

  // One Gauss-Newton step on the pairs as last measured, under Tukey's weights.
  void improve(PlaneMap& map, MapKind kind) const;

 private:
  Index count_;
  bool has_twists_ = true;
  double stiffness_;  // Of the prior on the perspective terms.
  Array<float> ax_, ay_, bx_, by_, real_, imaginary_, closeness_;
};

}  // namespace sightkit
