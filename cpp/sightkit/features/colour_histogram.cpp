#include "sightkit/features/colour_histogram.h"

#include "sightkit/encode/pyramid.h"
#include "sightkit/parallel/pool.h"
#include "sightkit/simd/vector.h"

namespace sightkit {

namespace {

// A pixel adds its eight shares side by side, at the lowest of its bins. A share is a product of
// three whole numbers up to 255, which float32 holds exactly.
constexpr int kCorners = 8, kWhole = 255 * 255 * 255;
using Shares = simd::Vector<float, kCorners>;

// What each value of one channel gives to the place and to the shares of a pixel.
struct Channel {
  Channel(int bins, int stride, int corner_bit) {
    Shares is_upper{};
    for (int corner = 0; corner < kCorners; ++corner) is_upper[corner] = (corner & corner_bit) != 0;
    for (int value = 0; value < 256; ++value) {
      const int lower = std::min(value * (bins - 1) / 255, bins - 2);
      const float upper = float(value * (bins - 1) - 255 * lower);
      places[value] = kCorners * stride * lower;
      factors[value] = (255 - upper) + is_upper * (2 * upper - 255);
    }
  }

  int places[256];
  Shares factors[256];
};

}  // namespace

Matrix<float> colour_histograms(const ImageView& image, int bins, int levels) {
  require(bins >= 2 && bins <= 32, "there must be 2 to 32 bins");
  const SpatialPyramid pyramid(levels, float(image.width), float(image.height));
  const Channel red(bins, bins * bins, 4), green(bins, bins, 2), blue(bins, 1, 1);
  const Index size = bins * bins * bins, step = image.channels, next = step / 3;
  Matrix<double> shares = Matrix<double>::Zero(pyramid.finest_cells(), kCorners * size);
  Array<Index> columns(image.width);
  for (Index x = 0; x < image.width; ++x) {
    columns[x] = pyramid.finest_cell(float(x) + 0.5f, 0) * shares.cols();
  }
  for (Index y = 0; y < image.height; ++y) {
    if (y % 64 == 0) checkpoint();
    double* const cells = &shares(pyramid.finest_cell(0, float(y) + 0.5f), 0);
    const std::uint8_t* pixel = image.row(y);
    for (const Index column : columns) {
      const int r = pixel[0], g = pixel[next], b = pixel[2 * next];
      double* sums = cells + column + red.places[r] + green.places[g] + blue.places[b];
      float own[kCorners];
      simd::store(own, red.factors[r] * green.factors[g] * blue.factors[b]);
      SIGHTKIT_UNROLL
      for (int k = 0; k < kCorners; k += simd::kLanes<double>) {
        simd::store(sums + k, simd::load(sums + k) + simd::load_doubles(own + k));
      }
      pixel += step;
    }
  }
  Matrix<float> counts = Matrix<float>::Zero(shares.rows(), size);
  for (Index cell = 0; cell < shares.rows(); ++cell) {
    for (int corner = 0; corner < kCorners; ++corner) {
      const Index offset = (corner / 4 * bins + corner / 2 % 2) * bins + corner % 2;
      for (Index bin = 0; bin + offset < size; ++bin)
        counts(cell, bin + offset) += float(shares(cell, kCorners * bin + corner) * (1.0 / kWhole));
    }
  }
  return pyramid.all_levels(counts, Pooling::sum);
}

}  // namespace sightkit
