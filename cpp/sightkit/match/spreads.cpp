#include "sightkit/match/spreads.h"

#include "sightkit/parallel/pool.h"

namespace sightkit {
namespace {

// Doubles hold these whole numbers exactly.
template <int Channels>
float fill_spreads(const ImageView& image, Index height, Index width, const Positions& out) {
  const Index columns = out.columns + width - 1, length = columns * Channels;
  const double count = double(height * width);
  // Down each column of the windows in one row; then from the left edge up to each column.
  Array<double> sums = Array<double>::Zero(length), squares = sums;
  Matrix<double> running = Matrix<double>::Zero(Channels + 1, columns + 1);
  const Array<std::uint8_t> blank = Array<std::uint8_t>::Zero(length);
  const auto pixels = [&](Index y) {
    return y < 0 ? blank.data() : image.row(out.top + y) + out.left * Channels;
  };
  float least = kInfinity<float>;
  for (Index y = 0; y < out.rows + height - 1; ++y) {
    if (y % 256 == 0) checkpoint();
    const std::uint8_t *entering = pixels(y), *leaving = pixels(y - height);
    double* __restrict sum = sums.data(), * __restrict square = squares.data();
    for (Index i = 0; i < length; ++i) {
      sum[i] += entering[i] - leaving[i];
      square[i] += (entering[i] - leaving[i]) * (entering[i] + leaving[i]);
    }
    if (y + 1 < height) continue;
    double totals[Channels + 1] = {}, *rows[Channels + 1];
    for (int c = 0; c <= Channels; ++c) rows[c] = &running(c, 0);
    for (Index x = 1; x <= columns; ++x, sum += Channels, square += Channels) {
      for (int c = 0; c < Channels; ++c) rows[c][x] = totals[c] += sum[c];
      rows[Channels][x] = totals[Channels] += Eigen::Array<double, Channels, 1>::Map(square).sum();
    }
    float* __restrict spread = out.row(y + 1 - height);
    for (Index x = 0, end = out.columns; x < end; ++x) {
      const auto inside = [&](int c) { return rows[c][x + width] - rows[c][x]; };
      double variance = count * inside(Channels);
      for (int c = 0; c < Channels; ++c) variance -= inside(c) * inside(c);
      // One pixel off by one level gives count - 1, which is far above the products' rounding.
      spread[x] = std::sqrt(float(variance < count / 4 ? kInfinity<double> : variance));
    }
    least = std::min(least, as_array(spread, out.columns).minCoeff());
  }
  return least;
}

}  // namespace

float window_spreads(const ImageView& image, Index height, Index width, const Positions& out) {
  return (image.channels == 1 ? fill_spreads<1> : fill_spreads<3>)(image, height, width, out);
}

}  // namespace sightkit
