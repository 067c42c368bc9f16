#include "sightkit/features/lbp.h"

#include <bit>
#include <cmath>
#include <numbers>
#include <vector>

#include "sightkit/encode/pyramid.h"
#include "sightkit/parallel/pool.h"
#include "sightkit/simd/vector.h"

namespace sightkit {
namespace {

constexpr Index kLanes = simd::kLanes<float>;
// Weights are whole numbers up to this, so that their products with grey levels are exact in
// float32.
constexpr double kWeightUnit = 1 << 14;
constexpr int kTabledPoints = 8;

struct Sample {
  Index offset;  // Of the upper left of its four pixels.
  float weights[4];
};

std::uint16_t code_of(std::uint32_t pattern, const LbpOptions& options) {
  const int points = options.points, ones = std::popcount(pattern);
  if (options.method == LbpMethod::plain) return std::uint16_t(pattern);
  const std::uint32_t run_starts = pattern & ~(pattern << 1 | pattern >> (points - 1));
  if (run_starts & (run_starts - 1)) return std::uint16_t(options.codes() - 1);
  if (options.method == LbpMethod::uniform || ones == 0) return std::uint16_t(ones);
  const int turn = ones == points ? 0 : (points - std::countr_zero(run_starts)) % points;
  return std::uint16_t(1 + (ones - 1) * points + turn);
}

std::vector<Sample> circle(const LbpOptions& options, Index stride) {
  std::vector<Sample> samples;
  for (int p = 0; p < options.points; ++p) {
    const double angle = 2 * std::numbers::pi * p / options.points;
    const auto on_grid = [](double value) { return std::round(value * kWeightUnit) / kWeightUnit; };
    const double x = on_grid(options.radius * std::cos(angle)),
                 y = on_grid(-options.radius * std::sin(angle));
    const double right = x - std::floor(x), down = y - std::floor(y);
    const auto weight = [](double share) { return float(std::round(share * kWeightUnit)); };
    samples.push_back({Index(std::floor(y)) * stride + Index(std::floor(x)),
                       {weight((1 - down) * (1 - right)), weight((1 - down) * right),
                        weight(down * (1 - right)), weight(down * right)}});
  }
  return samples;
}

}  // namespace

Index LbpOptions::codes() const {
  require(
      points >= 2 && points <= (method == LbpMethod::plain ? 16 : 31) && radius > 0 && radius <= 64,
      "a pattern has 2 to 31 points (16 if plain), and a radius of at most 64");
  if (method == LbpMethod::plain) return Index{1} << points;
  return method == LbpMethod::uniform ? points + 2 : points * (points - 1) + 3;
}

Matrix<std::uint16_t> lbp_codes(const ImageView& image, const LbpOptions& options) {
  options.codes();
  const Index margin = Index(options.radius) + 2, width = image.width;
  const Index stride = round_up(width, kLanes) + 2 * margin, band = std::max<Index>(32, 4 * margin);
  const std::vector<Sample> samples = circle(options, stride);
  std::uint16_t table[1 << kTabledPoints];
  for (int pattern = 0; options.points <= kTabledPoints && pattern < 1 << options.points;
       ++pattern) {
    table[pattern] = code_of(pattern, options);
  }
  Matrix<std::uint16_t> codes(image.height, width);
  if (width == 0) return codes;
  parallel_chunks(image.height, band, [&](Index begin, Index end) {
    Matrix<float> grey(end - begin + 2 * margin, stride);
    for (Index r = 0; r < grey.rows(); ++r) {
      auto row = as_array(&grey(r, 0), stride);
      image.read(std::clamp<Index>(begin - margin + r, 0, image.height - 1), Colour::grey,
                 &row[margin]);
      if (image.channels > 1) row.segment(margin, width) = row.segment(margin, width).rint();
      row.head(margin) = float(row[margin]);
      row.tail(stride - margin - width) = float(row[margin + width - 1]);
    }
    Array<std::int32_t> patterns(round_up(width, kLanes));
    for (Index y = begin; y < end; ++y) {
      for (Index x = 0; x < width; x += kLanes) {
        const float* here = &grey(y - begin + margin, margin + x);
        const simd::Floats centre = simd::load(here);
        simd::Ints bits{};
        for (auto sample = samples.rbegin(); sample != samples.rend(); ++sample) {
          const auto term = [&](int corner, Index step) SIGHTKIT_INLINE {
            return sample->weights[corner] * (simd::load(here + sample->offset + step) - centre);
          };
          bits =
              bits + bits - (term(0, 0) + term(1, 1) + term(2, stride) + term(3, stride + 1) >= 0);
        }
        simd::store(&patterns[x], bits);
      }
      std::uint16_t* out = &codes(y, 0);
      if (options.points <= kTabledPoints) {
        for (Index x = 0; x < width; ++x) out[x] = table[patterns[x]];
      } else {
        for (Index x = 0; x < width; ++x) out[x] = code_of(patterns[x], options);
      }
    }
  });
  return codes;
}

Matrix<float> lbp_histograms(const ImageView& image, const LbpOptions& options, int levels) {
  const SpatialPyramid pyramid(levels, float(image.width), float(image.height));
  const Matrix<std::uint16_t> codes = lbp_codes(image, options);
  // Neighbours often have one code, so they count in different copies and need not wait in turn.
  constexpr Index kCopies = 4;
  const Index size = options.codes();
  Matrix<std::int32_t> counts = Matrix<std::int32_t>::Zero(pyramid.finest_cells(), kCopies * size);
  std::vector<Index> places(image.width);
  for (Index x = 0; x < image.width; ++x) {
    places[x] = pyramid.finest_cell(float(x) + 0.5f, 0) * counts.cols() + x % kCopies * size;
  }
  for (Index y = 0; y < image.height; ++y) {
    std::int32_t* row = &counts(pyramid.finest_cell(0, float(y) + 0.5f), 0);
    for (Index x = 0; x < image.width; ++x) ++row[places[x] + codes(y, x)];
  }
  for (Index copy = 1; copy < kCopies; ++copy)
    counts.leftCols(size) += counts.middleCols(copy * size, size);
  return pyramid.all_levels(counts.leftCols(size).cast<float>(), Pooling::sum);
}

}  // namespace sightkit
