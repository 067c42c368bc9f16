#include "sightkit/retrieve/geometry.h"

#include <Eigen/LU>
#include <complex>
#include <optional>
#include <random>
#include <utility>

#include "sightkit/parallel/pool.h"
#include "sightkit/retrieve/plane_map.h"

namespace sightkit {
namespace {

constexpr Index kFewestInliers = 4;
constexpr float kLeastTolerance = 1.5f;  // In pixels, however small the image.
constexpr Index kSeedsPerAttempt = 32, kPairedSeedsPerAttempt = 512;
constexpr Index kMostSamples = 32, kFewSamples = 4;
constexpr float kSampleReach = 2, kWidestReach = 4, kNarrowReach = 0.5f;  // In tolerances.
constexpr int kMostSteps = 16;
constexpr float kLeastGain = 1.002f;
// Inliers count once if they are within this share of an image, or this many of their own scales.
// Their descriptors then cover mostly the same pixels, and match or fail together.
constexpr float kApartShare = 0.02f, kApartScales = 6;
// Among a few hundred pairs, this many inliers by luck are already as unlikely as that.
constexpr Index kGranted = 4;
constexpr double kNegligible = 1e-7;
constexpr double kTwistShare = 0.2;  // Of random pairs, those whose turn and zoom suit a map.

struct Seed {
  float following;
  Index anchor;
  Twist<float> twist;
};

using Complex = std::complex<double>;

Complex as_complex(const Eigen::Vector2d& point) { return {point.x(), point.y()}; }

class Fitter {
 public:
  Fitter(PairTable& table, const FitOptions& options) : table_(table), options_(options) {}

  std::optional<PlaneMap> run() {
    std::vector<std::uint8_t> is_tried(table_.count());
    std::vector<Index> followers;
    std::optional<PlaneMap> best;
    float best_score = 0;
    int attempts = 0;
    for (const Seed& seed : seeds()) {
      // A seed's followers are more than its map's inliers, unless the view is very oblique.
      if (attempts == options_.attempts || seed.following < best_score / options_.attempts) break;
      if (is_tried[seed.anchor]) continue;
      checkpoint();
      followers.clear();
      table_.follow(seed.anchor, seed.twist, &followers);
      if (std::ssize(followers) < kFewestInliers) continue;
      ++attempts;
      std::optional<PlaneMap> map = sample(followers, kMostSamples);
      if (!map) continue;
      for (float reach = kWidestReach; reach > 1; reach /= 2) settle(*map, reach);
      const float score = settle(*map, 1);
      if (!is_spread()) continue;
      for (const Index i : table_.inliers()) is_tried[i] = true;
      if (score > best_score) best = map, best_score = score;
    }
    // Under a wide reach, a map settles between two planes. One that grows narrowly stays on one.
    for (int n = 0; best && n < options_.refinements; ++n) {
      checkpoint();
      table_.measure(*best, 1);
      std::optional<PlaneMap> map = sample(table_.inliers(), kFewSamples);
      if (!map) continue;
      settle(*map, kNarrowReach);
      if (const float score = settle(*map, 1); score > best_score && is_spread()) {
        best = map, best_score = score;
      }
    }
    return best;
  }

 private:
  Index draw(Index count) { return Index(random_() % std::uint64_t(count)); }

  Complex twist_between(Index i, Index j) const {
    const Complex a = as_complex(table_.a(j) - table_.a(i));
    return as_complex(table_.b(j) - table_.b(i)) * std::conj(a) / std::norm(a);
  }

  // The best followed first.
  std::vector<Seed> seeds() {
    const Index count = table_.count();
    std::vector<Seed> seeds;
    const auto try_out = [&](Index anchor, Twist<float> twist) {
      if (std::ssize(seeds) % kSeedsPerAttempt == 0) checkpoint();
      seeds.push_back({table_.follow(anchor, twist, nullptr), anchor, twist});
    };
    if (table_.has_twists()) {
      const Index wanted = std::min(count, kSeedsPerAttempt * options_.attempts);
      for (Index i = 0; i < wanted; ++i) try_out(i, table_.twist(i));
    } else {
      const Index wanted = std::min(count * count, kPairedSeedsPerAttempt * options_.attempts);
      for (Index n = 0; n < wanted; ++n) {
        // The likelier pairs are drawn more often.
        const Index i = draw(draw(count) + 1), j = draw(draw(count) + 1);
        const Complex twist = twist_between(i, j);
        if (std::norm(twist) > 0) try_out(i, {float(twist.real()), float(twist.imag())});
      }
    }
    std::stable_sort(seeds.begin(), seeds.end(),
                     [](const Seed& a, const Seed& b) { return a.following > b.following; });
    return seeds;
  }

  // The similarity through pairs i and j, or else the affine map through all three.
  PlaneMap through(Index i, Index j, Index k) const {
    Eigen::Matrix2d from, to, linear;
    if (options_.kind == MapKind::similarity) {
      const Complex twist = twist_between(i, j);
      linear << twist.real(), -twist.imag(), twist.imag(), twist.real();
    } else {
      from << table_.a(j) - table_.a(i), table_.a(k) - table_.a(i);
      to << table_.b(j) - table_.b(i), table_.b(k) - table_.b(i);
      linear = to * from.inverse();
    }
    const Eigen::Vector2d a = table_.a(i), b = table_.b(i);
    return {
        a.x(), a.y(), {linear(0, 0), linear(0, 1), b.x(), linear(1, 0), linear(1, 1), b.y(), 0, 0}};
  }

  std::optional<PlaneMap> sample(std::span<const Index> followers, Index most) {
    const Index count = std::ssize(followers);
    std::optional<PlaneMap> best;
    float best_score = kFewestInliers - 1;  // A triple always fits itself.
    for (Index n = 0; n < std::min(most, count * (count - 1) / 2); ++n) {
      const Index i = draw(count), j = (i + 1 + draw(count - 1)) % count;
      Index k = draw(count);
      while (k == i || k == j) k = (k + 1) % count;
      const PlaneMap map = through(followers[i], followers[j], followers[k]);
      if (const float score = table_.measure(map, kSampleReach); score > best_score) {
        best = map, best_score = score;
      }
    }
    return best;
  }

  // Improves the map while it gains pairs within this reach. Returns its score there.
  float settle(PlaneMap& map, float reach) {
    float score = table_.measure(map, reach);
    for (int step = 0; step < kMostSteps; ++step) {
      PlaneMap next = map;
      table_.improve(next, options_.kind);
      const float before = std::exchange(score, table_.measure(next, reach));
      if (!(score >= before)) return table_.measure(map, reach);
      map = next;
      if (score < kLeastGain * before) break;
    }
    return score;
  }

  // Whether the inliers lie further than a tolerance from any one line, in both images.
  bool is_spread() const {
    const std::vector<Index> inliers = table_.inliers();
    const Index count = std::ssize(inliers);
    if (count < kFewestInliers) return false;
    for (const auto point : {&PairTable::a, &PairTable::b}) {
      Eigen::Matrix2d squares = Eigen::Matrix2d::Zero();
      Eigen::Vector2d sum = Eigen::Vector2d::Zero();
      for (const Index i : inliers) {
        const Eigen::Vector2d at = (table_.*point)(i);
        squares += at * at.transpose();
        sum += at;
      }
      const Eigen::Matrix2d spread = (squares - sum * sum.transpose() / count) / count;
      const double half_gap = std::hypot((spread(0, 0) - spread(1, 1)) / 2, spread(0, 1));
      // A line of points does fix a similarity.
      const bool needs_area = options_.kind != MapKind::similarity;
      if (!(spread.trace() / 2 + (needs_area ? -half_gap : half_gap) > 1)) return false;
    }
    return true;
  }

  PairTable& table_;
  FitOptions options_;
  std::minstd_rand random_;
};

// The finest keypoints go first, since they hide the fewest others.
Index count_apart(std::vector<Pair> inliers, Size a, Size b) {
  std::stable_sort(inliers.begin(), inliers.end(),
                   [](const Pair& p, const Pair& q) { return p.a.scale < q.a.scale; });
  const auto is_near = [](Frame p, Frame q, Size size) {
    const float reach = std::max(kApartShare * size.longer(), kApartScales * p.scale);
    return (p.x - q.x) * (p.x - q.x) + (p.y - q.y) * (p.y - q.y) < reach * reach;
  };
  std::vector<Pair> counted;
  for (const Pair& pair : inliers) {
    const auto hides = [&](const Pair& other) {
      return is_near(pair.a, other.a, a) || is_near(pair.b, other.b, b);
    };
    if (std::none_of(counted.begin(), counted.end(), hides)) counted.push_back(pair);
  }
  return std::ssize(counted);
}

double log_factorial(Index n) {  // Stirling's, since lgamma is not safe on threads.
  return n * std::log(n) - n + std::log(2 * std::numbers::pi * n) / 2;
}

// The inliers that luck may add, beyond those that any fit is granted. Each of the other pairs
// falls on the map with about the share of the image that the tolerance covers, so their count is
// Poisson.
Index lucky_inliers(Index others, double share) {
  const double mean = others * std::fmin(share, 1.0);
  Index count = std::max(kGranted, Index(mean));
  for (double log_chance = count * std::log(mean) - mean - log_factorial(count);
       log_chance > std::log(kNegligible);) {
    log_chance += std::log(mean / double(++count));
  }
  return count - kGranted;
}

}  // namespace

Fit fit_map(std::span<const Pair> pairs, Size a, Size b, const FitOptions& options) {
  require(options.tolerance > 0 && options.attempts > 0, "a fit needs a tolerance and an attempt");
  require(options.refinements <= 1000, "a fit takes at most 1,000 refinements");
  for (const float side : {a.width, a.height, b.width, b.height}) {
    require(side > 0 && side < kInfinity<float>, "both images need a size");
  }
  Fit fit{Matrix<double>::Identity(3, 3), Matrix<float>(0, 8)};
  if (std::ssize(pairs) < kFewestInliers) return fit;
  const float unit_a = std::max(kLeastTolerance, float(options.tolerance) * a.longer());
  const float unit_b = std::max(kLeastTolerance, float(options.tolerance) * b.longer());
  PairTable table(pairs, unit_a, unit_b);
  const std::optional<PlaneMap> map = Fitter(table, options).run();
  if (!map) return fit;

  fit.map = Eigen::Vector3d(unit_b, unit_b, 1).asDiagonal() * map->matrix() *
            Eigen::Vector3d(1.0 / unit_a, 1.0 / unit_a, 1).asDiagonal();
  table.measure(*map, 1);
  std::vector<Pair> inliers;
  for (const Index i : table.inliers()) inliers.push_back(pairs[i]);
  fit.inliers.resize(std::ssize(inliers), 8);
  for (Index row = 0; const auto& [p, q] : inliers) {
    fit.inliers.row(row++) << p.x, p.y, p.scale, p.angle, q.x, q.y, q.scale, q.angle;
  }
  const auto covered = [](float unit, Size size) {
    return std::numbers::pi * unit * unit / (double(size.width) * size.height);
  };
  const double share =
      std::max(covered(unit_a, a), covered(unit_b, b)) * (table.has_twists() ? kTwistShare : 1);
  const Index lucky = lucky_inliers(std::ssize(pairs) - std::ssize(inliers), share);
  fit.support = std::max<Index>(1, count_apart(std::move(inliers), a, b) - lucky);
  return fit;
}

}  // namespace sightkit
