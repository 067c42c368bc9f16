#include "sightkit/features/resize.h"

#include <cmath>

#include "sightkit/parallel/pool.h"
#include "sightkit/simd/bytes.h"

namespace sightkit {
namespace {

using simd::Floats;

constexpr Index kLanes = simd::kLanes<float>, kTapsAtOnce = 4, kMostPixels = 1 << 30;

// Result i is the sum over t of weights(i, t) times the source at firsts[i] + t. Taps beyond the
// source weigh nothing.
struct Taps {
  Taps(Index from, Index to) : firsts(to) {
    const double scale = double(from) / double(to), stretch = std::max(scale, 1.0);
    weights.resize(to, round_up(std::min(from, Index(std::ceil(4 * stretch))), kTapsAtOnce));
    for (Index i = 0; i < to; ++i) {
      const double centre = (double(i) + 0.5) * scale - 0.5;
      firsts[i] = std::max<Index>(0, Index(std::floor(centre - 2 * stretch)) + 1);
      const float start = float((double(firsts[i]) - centre) / stretch), step = float(1 / stretch);
      const int inside = int(std::min(from - firsts[i], weights.cols()));
      for (int t = 0; t < weights.cols(); ++t) {
        const float x = std::abs(start + step * float(t));
        const float near = (1.5f * x - 2.5f) * x * x + 1, far = ((2.5f - 0.5f * x) * x - 4) * x + 2;
        weights(i, t) = t >= inside || x >= 2 ? 0 : x < 1 ? near : far;
      }
      weights.row(i) /= weights.row(i).sum();
    }
  }

  Array<Index> firsts;
  Matrix<float> weights;
};

void mix_rows(const ImageView& image, const Taps& taps, Index y, float* __restrict out) {
  const Index length = image.width * image.channels;
  for (Index t = 0; t < taps.weights.cols(); t += kTapsAtOnce) {
    const std::uint8_t* in[kTapsAtOnce];
    float weights[kTapsAtOnce];
    for (Index k = 0; k < kTapsAtOnce; ++k) {
      in[k] = image.row(std::min(taps.firsts[y] + t + k, image.height - 1));
      weights[k] = taps.weights(y, t + k);
    }
    const auto add = [&](Index x, auto sum, auto read) SIGHTKIT_INLINE {
      for (Index k = 0; k < kTapsAtOnce; ++k) sum += weights[k] * read(in[k] + x);
      return sum;
    };
    Index x = 0;
    for (; x + kLanes <= length; x += kLanes) {
      simd::store(out + x, add(x, t > 0 ? simd::load(out + x) : Floats{}, simd::load_floats));
    }
    for (; x < length; ++x)
      out[x] = add(x, t > 0 ? out[x] : 0, [](auto* at) { return float(*at); });
  }
  std::fill(out + length, out + round_up(length, kLanes), 0.f);
}

// A row of `columns` and of `out` is one channel of one column of a strip.
template <int Channels>
void mix_columns(const Matrix<float>& columns, const Taps& taps, float* out) {
  const Index count = taps.weights.cols();
  const float *weights = taps.weights.data(), *const values = columns.data();
  for (const Index first : taps.firsts) {
    const float* source = values + first * Channels * kLanes;
    Floats sums[Channels];
    std::fill_n(sums, Channels, simd::broadcast(0.5f));
    for (Index t = 0; t < count; t += kTapsAtOnce) {
      SIGHTKIT_UNROLL
      for (Index k = 0; k < kTapsAtOnce; ++k, ++weights) {
        SIGHTKIT_UNROLL
        for (int c = 0; c < Channels; ++c, source += kLanes)
          sums[c] += *weights * simd::load(source);
      }
    }
    SIGHTKIT_UNROLL
    for (int c = 0; c < Channels; ++c, out += kLanes) simd::store(out, sums[c]);
  }
}

Matrix<std::uint8_t> convert(const ImageView& image, int channels) {
  Matrix<std::uint8_t> pixels(image.height, image.width * channels);
  std::uint8_t* __restrict out = pixels.data();
  const std::uint8_t* in = image.pixels;
  const Index count = image.height * image.width;
  if (channels == image.channels) {
    std::copy_n(in, count * channels, out);
  } else if (channels == 3) {
    for (Index i = 0; i < count; ++i) out[3 * i] = out[3 * i + 1] = out[3 * i + 2] = in[i];
  } else {
    const auto [r, g, b] = kLuma;
    for (Index i = 0; i < count; ++i) {
      out[i] = std::uint8_t((r * in[3 * i] + g * in[3 * i + 1] + b * in[3 * i + 2] + 0x8000) >> 16);
    }
  }
  return pixels;
}

}  // namespace

Matrix<std::uint8_t> resize(const ImageView& image, Index width, Index height, int channels) {
  require(std::min({width, height, image.width, image.height}) > 0, "an image needs pixels");
  require(width <= kMostPixels / height, "the new size is too large");
  require(channels == 1 || channels == 3, "an image has one channel or three");
  if (width == image.width && height == image.height) return convert(image, channels);
  const Index own = image.channels, length = width * own;
  if (channels != own) {
    return convert({resize(image, width, height, int(own)).data(), height, width, int(own)},
                   channels);
  }
  Matrix<std::uint8_t> pixels(height, length);
  const Taps down(image.height, height), across(image.width, width);
  // A strip of rows is turned on its side, so that the second pass also works on whole registers.
  const Index chunk = round_up(chunk_for(image.width * own * down.weights.cols() / 8), kLanes);
  parallel_chunks(height, chunk, [&](Index begin, Index end) {
    Matrix<float> rows(std::min(kLanes, height), round_up(image.width * own, kLanes));
    Matrix<float> columns(rows.cols() + across.weights.cols() * own, kLanes);
    columns.bottomRows(across.weights.cols() * own).setZero();
    Matrix<float> mixed(round_up(length, kLanes), kLanes);
    mixed.bottomRows(mixed.rows() - length).setZero();
    for (Index top = begin; top < end; top += kLanes) {
      const Index count = std::min(kLanes, end - top);
      for (Index r = 0; r < count; ++r) mix_rows(image, down, top + r, &rows(r, 0));
      for (Index x = 0; x < rows.cols(); x += kLanes) {
        simd::transpose([&](Index r) { return simd::load(&rows(std::min(r, count - 1), x)); },
                        [&](Index i, Floats column) { simd::store(&columns(x + i, 0), column); });
      }
      (own == 1 ? mix_columns<1> : mix_columns<3>)(columns, across, mixed.data());
      for (Index first = 0; first < length; first += kLanes) {
        const Index run = std::min(kLanes, length - first);
        std::uint8_t bytes[kLanes][kLanes];
        simd::transpose([&](Index i) { return simd::load(&mixed(first + i, 0)); },
                        [&](Index r, Floats row) {
                          const simd::Ints whole =
                              simd::max(simd::convert<std::int32_t>(row), simd::Ints{});
                          simd::store_narrowed(bytes[r], simd::min(whole, simd::broadcast(255)));
                        });
        for (Index r = 0; r < count; ++r) {
          std::uint8_t* target = &pixels(top + r, first);
          run == kLanes ? std::memcpy(target, bytes[r], kLanes)
                        : std::memcpy(target, bytes[r], run);
        }
      }
    }
  });
  return pixels;
}

}  // namespace sightkit
