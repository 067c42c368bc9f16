#include "sightkit/match/correlation.h"

#include "sightkit/match/fourier.h"
#include "sightkit/match/spreads.h"
#include "sightkit/parallel/pool.h"

namespace sightkit {
namespace {

constexpr Index kLeastSide = 16, kCachedArea = 1 << 16;
constexpr double kPassesBesideFft = 12, kCacheExponent = 0.15;
// Measured on stripes of full contrast, t.w in float32 errs by half this x |t| x sqrt(its pixels).
constexpr double kFloatError = 2e-4, kScoreTolerance = 0.01;
constexpr int kMiddleGrey = 128;  // Taking it off changes no product, and lessens the rounding.

struct TileSize {
  Index height, width;
};

// Neighbouring tiles overlap by one template, so small ones waste work, and large ones the cache.
TileSize cheapest_tile(const ImageView& image, const ImageView& pattern) {
  const auto side = [](Index length) {
    return Index(std::bit_ceil(std::uint64_t(std::max(length, kLeastSide))));
  };
  TileSize best{};
  double least = kInfinity<double>;
  for (Index height = side(pattern.height); height <= side(image.height); height *= 2) {
    for (Index width = side(pattern.width); width <= side(image.width); width *= 2) {
      const Index area = height * width;
      const Index tiles =
          divide_up(image.height - pattern.height + 1, height - pattern.height + 1) *
          divide_up(image.width - pattern.width + 1, width - pattern.width + 1);
      const Index transforms = divide_up(tiles, 2) * (image.channels + 1) + image.channels;
      const double cost = double(transforms * area) * (std::log2(area) + kPassesBesideFft) *
                          std::max(1.0, std::pow(double(area) / kCachedArea, kCacheExponent));
      if (cost < least) least = cost, best = {height, width};
    }
  }
  return best;
}

// A tile is held as strips of whole columns, each a register wide, so that the transform down the
// columns runs in place. For the one along the rows, a band of rows is turned on its side.
template <class Real>
class Correlator {
 public:
  Correlator(const ImageView& image, const ImageView& pattern, const Matrix<double>& weights,
             TileSize size)
      : image_(image), height_(size.height), width_(size.width), down_(height_), along_(width_) {
    const double gain = 1 / double(height_ * width_);
    const Plane plane = new_plane();
    for (int channel = 0; channel < image.channels; ++channel) {
      transform_columns(plane, [&](Index x, Values* strip) {
        std::fill_n(strip, height_, Values{});
        for (Index y = 0; y < pattern.height; ++y) {
          for (Index i = 0; i < std::min(kLanes, pattern.width - x); ++i)
            strip[y].re[i] = Real(gain * weights(y * pattern.width + x + i, channel));
        }
      });
      spectra_.push_back(new_plane());
      transform_rows(plane, [&](Index y, Values* band) {
        std::copy_n(band, width_, &spectra_.back()[y / kLanes * width_]);
      });
    }
  }

  // Turns the spreads in one or two tiles into scores.
  void score(std::span<const Positions> tiles) const {
    const Plane plane = new_plane(), totals = image_.channels > 1 ? new_plane() : nullptr;
    for (int channel = 0; channel < image_.channels; ++channel) {
      const Matrix<std::uint8_t> first = read(tiles.front(), channel),
                                 second = read(tiles.back(), channel);
      transform_columns(plane, [&](Index x, Values* strip) {
        for (Index y = 0; y < height_; ++y)
          strip[y] = {centred(&first(y, x)), centred(&second(y, x))};
      });
      transform_rows(plane, [&](Index y, Values* band) {
        const bool is_last = channel + 1 == image_.channels;
        const Values* spectrum = &spectra_[channel][y / kLanes * width_];
        Values* total = totals ? &totals[y / kLanes * width_] : nullptr;
        for (Index x = 0; x < width_; ++x) {
          const Values product = band[x].times(spectrum[x].re, -spectrum[x].im);
          (is_last ? band : total)[x] = channel > 0 ? total[x] + product : product;
        }
        if (!is_last) return;
        along_.inverse(band);
        for (Index x = 0; x < tiles.front().columns || x < tiles.back().columns; x += kLanes)
          turn(band + x, &plane[x / kLanes * height_ + y]);
      });
    }
    each_strip(std::max(tiles.front().columns, tiles.back().columns), [&](Index x) {
      Values* strip = &plane[x / kLanes * height_];
      down_.inverse(strip);
      divide(strip, &Values::re, tiles.front(), x);
      if (tiles.size() > 1) divide(strip, &Values::im, tiles.back(), x);
    });
  }

 private:
  using Values = Complexes<Real>;
  using Plane = std::unique_ptr<Values[]>;
  using Reals = simd::Vector<Real>;
  static constexpr Index kLanes = simd::kLanes<Real>;

  Plane new_plane() const { return Plane(new Values[height_ * width_ / kLanes]); }

  Matrix<std::uint8_t> read(const Positions& tile, int channel) const {
    Matrix<std::uint8_t> bytes = Matrix<std::uint8_t>::Constant(height_, width_, kMiddleGrey);
    const Index columns = std::min(width_, image_.width - tile.left);
    for (Index y = 0; y < std::min(height_, image_.height - tile.top); ++y) {
      const std::uint8_t* in = image_.row(tile.top + y) + tile.left * image_.channels + channel;
      std::uint8_t* __restrict out = &bytes(y, 0);
      if (image_.channels == 1) std::copy_n(in, columns, out);
      for (Index x = 0; image_.channels == 3 && x < columns; ++x) out[x] = in[3 * x];
    }
    return bytes;
  }

  static Reals centred(const std::uint8_t* bytes) {
    if constexpr (std::is_same_v<Real, float>) {
      return simd::load_floats(bytes) - kMiddleGrey;
    } else {
      return simd::load_doubles(bytes) - kMiddleGrey;
    }
  }

  static void turn(const Values* from, Values* to) {
    for (const auto part : {&Values::re, &Values::im}) {
      simd::transpose([&](Index i) { return from[i].*part; },
                      [&](Index i, Reals column) { to[i].*part = column; });
    }
  }

  static void divide(const Values* strip, Reals Values::* part, const Positions& tile, Index x) {
    const Index count = std::min(kLanes, tile.columns - x);
    for (Index y = 0; y < tile.rows; ++y) {
      const auto products = simd::convert<float>(strip[y].*part);
      float* at = tile.row(y) + x;
      if (count == kLanes) {
        using Scores = std::remove_const_t<decltype(products)>;
        const Scores scores = products / simd::load_as<Scores>(at);
        simd::store(at, simd::min(simd::max(scores, Scores{} - 1), Scores{} + 1));
      } else {
        for (Index i = 0; i < count; ++i) at[i] = std::clamp(products[i] / at[i], -1.f, 1.f);
      }
    }
  }

  void each_strip(Index columns, auto visit) const {
    parallel_chunks(columns, round_up(chunk_for(height_), kLanes), [&](Index begin, Index end) {
      for (Index x = begin; x < end; x += kLanes) visit(x);
    });
  }

  // fill(x, strip) gives the columns from x on.
  void transform_columns(const Plane& plane, auto fill) const {
    each_strip(width_, [&](Index x) {
      fill(x, &plane[x / kLanes * height_]);
      down_.forward(&plane[x / kLanes * height_]);
    });
  }

  // use(y, band) gets the transforms of the rows from y on.
  void transform_rows(const Plane& plane, auto use) const {
    parallel_chunks(height_, round_up(chunk_for(width_), kLanes), [&](Index begin, Index end) {
      const Plane band(new Values[width_]);
      for (Index y = begin; y < end; y += kLanes) {
        for (Index x = 0; x < width_; x += kLanes) turn(&plane[x / kLanes * height_ + y], &band[x]);
        along_.forward(band.get());
        use(y, band.get());
      }
    });
  }

  ImageView image_;
  Index height_, width_;
  Fourier<Real> down_, along_;
  std::vector<Plane> spectra_;  // Of each channel of the template, band after band.
};

}  // namespace

void check_fit(const ImageView& image, const ImageView& pattern) {
  require(pattern.channels == image.channels && pattern.height > 0 && pattern.width > 0 &&
              pattern.height <= image.height && pattern.width <= image.width,
          "the template must have the image's channels, and fit in it");
}

void match_template(const ImageView& image, const ImageView& pattern, float* scores) {
  check_fit(image, pattern);
  const Index rows = image.height - pattern.height + 1, columns = image.width - pattern.width + 1;
  const Index count = pattern.height * pattern.width;
  Matrix<double> weights =
      MatrixView<std::uint8_t>(pattern.pixels, count, pattern.channels).cast<double>();
  for (auto channel : weights.colwise()) channel.array() -= channel.mean();
  const double length = weights.norm();
  if (length == 0) {
    std::fill_n(scores, rows * columns, 0.f);
    return;
  }
  weights *= std::sqrt(double(count)) / length;

  const TileSize size = cheapest_tile(image, pattern);
  const Index down = size.height - pattern.height + 1, across = size.width - pattern.width + 1;
  std::vector<Positions> tiles;
  for (Index y = 0; y < rows; y += down) {
    for (Index x = 0; x < columns; x += across) {
      tiles.push_back({y, x, std::min(down, rows - y), std::min(across, columns - x),
                       scores + y * columns + x, columns});
    }
  }
  const auto pair = [&](Index i) {
    return std::span(tiles).subspan(2 * i, std::min<Index>(2, std::ssize(tiles) - 2 * i));
  };

  // A nearly flat window would magnify float32's error, so its pair is left for float64.
  const double least_spread = kFloatError / kScoreTolerance * double(count);
  Array<bool> is_left = Array<bool>::Zero(divide_up(std::ssize(tiles), 2));
  {
    const Correlator<float> quick(image, pattern, weights, size);
    parallel_for(is_left.size(), [&](Index i) {
      for (const Positions& tile : pair(i))
        is_left[i] |= window_spreads(image, pattern.height, pattern.width, tile) < least_spread;
      if (!is_left[i]) quick.score(pair(i));
    });
  }
  if (!is_left.any()) return;
  const Correlator<double> precise(image, pattern, weights, size);
  parallel_for(is_left.size(), [&](Index i) {
    if (is_left[i]) precise.score(pair(i));
  });
}

}  // namespace sightkit
