#include "sightkit/features/colour_histogram.h"

#include "sightkit/encode/pyramid.h"
#include "sightkit/parallel/pool.h"

namespace sightkit {

Matrix<float> colour_histograms(const ImageView& image, int bins, int levels) {
  require(bins >= 2 && bins <= 32, "there must be 2 to 32 bins");
  const SpatialPyramid pyramid(levels, float(image.width), float(image.height));
  // A pixel adds its eight shares side by side, at the lowest of its bins.
  using Shares = Eigen::Array<double, 8, 1>;
  int lower[256];
  double upper_share[256];
  for (int value = 0; value < 256; ++value) {
    lower[value] = std::min(value * (bins - 1) / 255, bins - 2);
    upper_share[value] = value * (bins - 1) / 255.0 - lower[value];
  }
  // A channel's factor in each of the eight shares is its upper share, or 1 less that.
  Shares bases[3], signs[3];
  for (int channel = 0; channel < 3; ++channel) {
    for (int corner = 0; corner < 8; ++corner) bases[channel][corner] = !(corner & (4 >> channel));
    signs[channel] = 1 - 2 * bases[channel];
  }
  const auto factors = [&](int channel, int value) -> Shares {
    return bases[channel] + signs[channel] * upper_share[value];
  };
  const Index size = bins * bins * bins, next = image.channels / 3;
  Matrix<double> shares = Matrix<double>::Zero(pyramid.finest_cells(), 8 * size);
  Array<Index> columns(image.width);
  for (Index x = 0; x < image.width; ++x) columns[x] = pyramid.finest_cell(float(x) + 0.5f, 0);
  for (Index y = 0; y < image.height; ++y) {
    if (y % 64 == 0) checkpoint();
    const Index row = pyramid.finest_cell(0, float(y) + 0.5f);
    const std::uint8_t* pixel = image.row(y);
    for (Index x = 0; x < image.width; ++x, pixel += image.channels) {
      const int r = pixel[0], g = pixel[next], b = pixel[2 * next];
      Shares::Map(
          &shares(row + columns[x], 8 * ((lower[r] * bins + lower[g]) * bins + lower[b]))) +=
          factors(0, r) * factors(1, g) * factors(2, b);
    }
  }
  Matrix<float> counts = Matrix<float>::Zero(shares.rows(), size);
  for (Index cell = 0; cell < shares.rows(); ++cell) {
    for (int corner = 0; corner < 8; ++corner) {
      const Index offset = (corner / 4 * bins + corner / 2 % 2) * bins + corner % 2;
      for (Index bin = 0; bin + offset < size; ++bin)
        counts(cell, bin + offset) += float(shares(cell, 8 * bin + corner));
    }
  }
  return pyramid.all_levels(counts, Pooling::sum);
}

}  // namespace sightkit
