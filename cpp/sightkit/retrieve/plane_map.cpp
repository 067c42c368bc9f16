#include "sightkit/retrieve/plane_map.h"

#include <Eigen/Cholesky>

namespace sightkit {
namespace {

using simd::Floats;

constexpr Index kLanes = simd::kLanes<float>;
constexpr float kNothing = std::numeric_limits<float>::quiet_NaN();  // It fails every test.

// A seed's error, as a share of the distance from its anchor, and the tolerances added to that.
constexpr float kSeedSlope = 0.25f, kSeedReach = 2;
// Bounds on |s - t|^2 / (|s| |t|) for two twists: 41 degrees or twice the zoom from a seed's, and
// 60 degrees from a map's.
constexpr float kSeedTwist = 0.5f, kMapTwist = 1;
// How much more a map may stretch one way than another. SIFT itself fails at about 3.
constexpr float kMostStretch = 6;
// The change of depth across the pairs that costs as much as one pair a whole tolerance off.
constexpr double kUsualDepthChange = 1;

SIGHTKIT_INLINE inline auto are_alike(Twist<Floats> s, Twist<Floats> t, float bound) {
  const Floats apart = Twist<Floats>{s.real - t.real, s.imaginary - t.imaginary}.square();
  return apart * apart < bound * bound * s.square() * t.square();
}

// The terms that a kind of map may change, as columns.
auto freedoms(MapKind kind) {
  using Basis = Eigen::Matrix<double, 8, 8>;
  Basis basis = Basis::Identity();
  if (kind != MapKind::homography) basis.rightCols<2>().setZero();
  if (kind == MapKind::similarity) {
    basis.middleCols<2>(3).setZero();
    basis(4, 0) = 1;
    basis(3, 1) = -1;
  }
  return basis;
}

}  // namespace

PairTable::PairTable(std::span<const Pair> pairs, float unit_a, float unit_b)
    : count_(std::ssize(pairs)) {
  for (Array<float>* column : {&ax_, &ay_, &bx_, &by_, &real_, &imaginary_, &closeness_}) {
    column->setConstant(round_up(count_, kLanes), kNothing);
  }
  for (Index i = 0; i < count_; ++i) {
    const auto& [a, b] = pairs[i];
    ax_[i] = a.x / unit_a;
    ay_[i] = a.y / unit_a;
    bx_[i] = b.x / unit_b;
    by_[i] = b.y / unit_b;
    has_twists_ &= a.scale > 0 && b.scale > 0;
    const float zoom = b.scale * unit_a / (a.scale * unit_b);
    real_[i] = zoom * std::cos(b.angle - a.angle);
    imaginary_[i] = zoom * std::sin(b.angle - a.angle);
  }
  const auto spread = [&](const Array<float>& all) {
    return all.head(count_).maxCoeff() - all.head(count_).minCoeff();
  };
  stiffness_ = std::pow(std::max(spread(ax_), spread(ay_)) / kUsualDepthChange, 2);
}

float PairTable::follow(Index anchor, Twist<float> twist, std::vector<Index>* followers) const {
  const Twist<Floats> seed{simd::broadcast(twist.real), simd::broadcast(twist.imaginary)};
  const float least = kSeedReach * kSeedReach * (1 + twist.square()) / 2;
  Floats sum{};
  for (Index i = 0; i < count_; i += kLanes) {
    const Floats x = simd::load(&ax_[i]) - ax_[anchor], y = simd::load(&ay_[i]) - ay_[anchor];
    const Floats u = seed.real * x - seed.imaginary * y, v = seed.imaginary * x + seed.real * y;
    const Floats dx = simd::load(&bx_[i]) - bx_[anchor] - u;
    const Floats dy = simd::load(&by_[i]) - by_[anchor] - v;
    const Floats room = least + kSeedSlope * kSeedSlope * (u * u + v * v);
    Floats closeness = 1 - (dx * dx + dy * dy) / room;
    closeness = closeness > 0 ? closeness : 0;
    if (has_twists_) {
      const Twist<Floats> own{simd::load(&real_[i]), simd::load(&imaginary_[i])};
      closeness = are_alike(own, seed, kSeedTwist) ? closeness : 0;
    }
    sum += closeness;
    for (Index lane = 0; followers && lane < kLanes; ++lane) {
      if (closeness[lane] > 0) followers->push_back(i + lane);
    }
  }
  return simd::reduce(sum, simd::add);
}

float PairTable::measure(const PlaneMap& map, float reach) {
  const Eigen::Matrix<float, 8, 1> h = map.h.cast<float>();
  const float origin_x = float(map.origin_x), origin_y = float(map.origin_y);
  Floats sum{};
  for (Index i = 0; i < count_; i += kLanes) {
    const Floats x = simd::load(&ax_[i]) - origin_x, y = simd::load(&ay_[i]) - origin_y;
    const Floats near = 1 / (h[6] * x + h[7] * y + 1);
    const Floats u = (h[0] * x + h[1] * y + h[2]) * near, v = (h[3] * x + h[4] * y + h[5]) * near;
    const Floats ux = (h[0] - u * h[6]) * near, uy = (h[1] - u * h[7]) * near;
    const Floats vx = (h[3] - v * h[6]) * near, vy = (h[4] - v * h[7]) * near;
    const Floats area = ux * vy - uy * vx, squares = ux * ux + uy * uy + vx * vx + vy * vy;
    const Floats dx = simd::load(&bx_[i]) - u, dy = simd::load(&by_[i]) - v;
    // Both keypoints are uncertain, and the map magnifies the doubt in the first.
    Floats closeness = 1 - (dx * dx + dy * dy) / (reach * reach / 2 * (1 + area));
    closeness = closeness > 0 ? closeness : 0;
    closeness = near > 0 ? closeness : 0;
    closeness = squares < (kMostStretch + 1 / kMostStretch) * area ? closeness : 0;
    if (has_twists_) {
      const Twist<Floats> own{simd::load(&real_[i]), simd::load(&imaginary_[i])};
      closeness = are_alike(own, {(ux + vy) / 2, (vx - uy) / 2}, kMapTwist) ? closeness : 0;
    }
    simd::store(&closeness_[i], closeness);
    sum += closeness;
  }
  return simd::reduce(sum, simd::add);
}

std::vector<Index> PairTable::inliers() const {
  std::vector<Index> found;
  for (Index i = 0; i < count_; ++i) {
    if (closeness_[i] > 0) found.push_back(i);
  }
  return found;
}

void PairTable::improve(PlaneMap& map, MapKind kind) const {
  using Terms = PlaneMap::Terms;
  using Square = Eigen::Matrix<double, 8, 8>;
  const Terms& h = map.h;
  const double noise = (1 + std::abs(h[0] * h[4] - h[1] * h[3])) / 2;
  Square normal = Square::Zero();
  Terms pull = Terms::Zero();
  normal(6, 6) = normal(7, 7) = stiffness_ * noise;
  pull.tail<2>() = -stiffness_ * noise * h.tail<2>();
  for (Index i = 0; i < count_; ++i) {
    if (closeness_[i] == 0) continue;
    const double weight = closeness_[i] * closeness_[i];
    const double dx = ax_[i] - map.origin_x, dy = ay_[i] - map.origin_y;
    const double near = 1 / (h[6] * dx + h[7] * dy + 1), x = dx * near, y = dy * near;
    const double u = h[0] * x + h[1] * y + h[2] * near, v = h[3] * x + h[4] * y + h[5] * near;
    const Terms of_u(x, y, near, 0, 0, 0, -u * x, -u * y);
    const Terms of_v(0, 0, 0, x, y, near, -v * x, -v * y);
    for (int j = 0; j < 8; ++j) normal.col(j) += weight * of_u[j] * of_u + weight * of_v[j] * of_v;
    pull += weight * (bx_[i] - u) * of_u + weight * (by_[i] - v) * of_v;
  }
  const Square basis = freedoms(kind);
  Square free = basis.transpose().lazyProduct(Square(normal.lazyProduct(basis)));
  free.diagonal().array() += 1e-6;  // What the pairs leave open stays as it is.
  map.h += basis * free.llt().solve(basis.transpose() * pull);
}

}  // namespace sightkit
