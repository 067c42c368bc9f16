#include "sightkit/features/patches.h"

#include <cfloat>
#include <cmath>

#include "sightkit/distance/panels.h"
#include "sightkit/parallel/pool.h"
#include "sightkit/simd/vector.h"

namespace sightkit {
namespace {

constexpr Index kLanes = simd::kLanes<float>;

// Reads and writes whole registers. A negative `noise` leaves the values as they are.
void standardise(const float* values, Index length, float noise, float* out) {
  const auto mean_of = [&](auto term) SIGHTKIT_INLINE {
    simd::Floats sums{};
    for (Index k = 0; k < length; k += kLanes) {
      const auto is_inside = simd::lane_numbers<std::int32_t>() < std::int32_t(length - k);
      sums += is_inside ? term(simd::load(values + k)) : simd::Floats{};
    }
    return simd::reduce(sums, simd::add) / float(length);
  };
  float mean = 0, scale = 1;
  if (noise >= 0) {
    mean = mean_of([](simd::Floats x) { return x; });
    const float variance = mean_of([mean](simd::Floats x) { return (x - mean) * (x - mean); });
    scale = 1 / std::sqrt(variance + (noise * noise + FLT_MIN));
  }
  for (Index k = 0; k < length; k += kLanes) {
    simd::store(out + k, (simd::load(values + k) - mean) * scale);
  }
}

}  // namespace

Matrix<float> extract_patches(const ImageView& image, const MatrixView<Index>& corners, int size,
                              float noise, const MatrixView<float>& whitening) {
  require(size > 0 && size <= 32, "a patch has 1 to 32 pixels a side");
  const Index run = Index{size} * image.channels, length = run * size, count = corners.rows();
  require(corners.cols() == 2 && (corners.array() >= 0).all() &&
              (corners.col(0).array() <= image.width - size).all() &&
              (corners.col(1).array() <= image.height - size).all(),
          "a patch lies outside the image");
  require(whitening.size() == 0 || (whitening.rows() == length && whitening.cols() == length),
          "the whitening does not fit the patches");
  Panels panels;
  if (whitening.size() > 0)
    panels = Panels(Term::product, Element::float32, Rows(whitening.data(), length, length));
  Matrix<float> patches(count, length);
  parallel_chunks(count, 192, [&](Index begin, Index end) {
    Matrix<float> raw(end - begin, round_up(length, kLanes) + kLanes);
    // A run is read in whole registers, which may reach into the next run or beyond the image.
    const std::uint8_t* const safe_end = image.row(image.height);
    for (Index i = begin; i < end; ++i) {
      float* const values = &raw(i - begin, 0);
      for (Index r = 0; r < size; ++r) {
        const std::uint8_t* in = image.row(corners(i, 1) + r) + corners(i, 0) * image.channels;
        if (safe_end - in < round_up(run, kLanes)) {
          std::copy_n(in, run, values + r * run);
          continue;
        }
        for (Index x = 0; x < run; x += kLanes) {
          simd::store(values + r * run + x, simd::load_floats(in + x));
        }
      }
    }
    Matrix<float> dense(end - begin + divide_up(kLanes, length), length);
    for (Index i = 0; i < end - begin; ++i) standardise(&raw(i, 0), length, noise, &dense(i, 0));
    if (whitening.size() > 0) {
      panels.sums(Rows(dense.data(), end - begin, length), &patches(begin, 0), length);
    } else {
      patches.middleRows(begin, end - begin) = dense.topRows(end - begin);
    }
  });
  return patches;
}

}  // namespace sightkit
