// Tells the direction of noisy stripes: HOG describes each picture, and the nearest known one names
// it. Fails unless nine in ten are right.
#include <cmath>
#include <iostream>
#include <numbers>
#include <random>

#include "sightkit/distance/index.h"
#include "sightkit/features/hog.h"

using sightkit::Index;
using sightkit::Matrix;

constexpr Index kSide = 32, kDirections = 6, kKnown = 60, kUnknown = 300;

Matrix<std::uint8_t> draw_stripes(Index direction, std::mt19937& random) {
  std::uniform_real_distribution<double> unit(-1, 1);
  const double angle = std::numbers::pi * double(direction) / kDirections;
  const double phase = std::numbers::pi * unit(random);
  return Matrix<std::uint8_t>::NullaryExpr(kSide, kSide, [&](Index y, Index x) {
    const double across = double(x) * std::cos(angle) + double(y) * std::sin(angle);
    return std::uint8_t(128 + 60 * std::sin(0.7 * across + phase) + 60 * unit(random));
  });
}

// A row for each of `count` new pictures. Picture i has direction i % kDirections.
Matrix<float> describe_pictures(Index count, std::mt19937& random) {
  Matrix<float> rows;
  for (Index i = 0; i < count; ++i) {
    const Matrix<std::uint8_t> pixels = draw_stripes(i % kDirections, random);
    const sightkit::ImageView image{pixels.data(), kSide, kSide, /*channels=*/1};
    const auto hog = sightkit::hog_cells(image, /*cell_size=*/8, /*orientations=*/9);
    if (i == 0) rows.resize(count, hog.values.size());
    rows.row(i) = hog.values.reshaped();
  }
  return rows;
}

int main() {
  std::mt19937 random(0);
  const Matrix<float> known = describe_pictures(kKnown, random);
  const Matrix<float> unknown = describe_pictures(kUnknown, random);

  const sightkit::SearchIndex index(known, {sightkit::MetricKind::euclidean},
                                    sightkit::Element::float32);
  sightkit::Array<Index> nearest(kUnknown);
  index.nearest(unknown, nearest.data());

  Index right = 0;
  for (Index i = 0; i < kUnknown; ++i) right += nearest[i] % kDirections == i % kDirections;
  std::cout << right << " of " << kUnknown << " directions are right\n";
  return 10 * right >= 9 * kUnknown ? 0 : 1;
}
