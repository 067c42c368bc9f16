#include "sightkit/parts/octaves.h"

#include <cmath>

#include "sightkit/parallel/pool.h"
#include "sightkit/simd/vector.h"

namespace sightkit {
namespace {

using Bytes = Matrix<std::uint8_t>;

constexpr Index kLanes = simd::kLanes<float>;

int halvings(double step) { return std::max(0, std::ilogb(step)); }

Bytes split(const ImageView& image) {
  Bytes planes(image.height * image.channels, image.width);
  parallel_chunks(image.height, chunk_for(planes.cols()), [&](Index begin, Index end) {
    for (Index y = begin, width = image.width; y < end; ++y) {
      const std::uint8_t* __restrict in = image.row(y);
      std::uint8_t* __restrict out = &planes(y * image.channels, 0);
      if (image.channels == 1) std::copy_n(in, width, out);
      if (image.channels == 1) continue;
      std::uint8_t* __restrict green = out + width, * __restrict blue = green + width;
      for (Index x = 0; x < width; ++x) {
        out[x] = in[3 * x], green[x] = in[3 * x + 1], blue[x] = in[3 * x + 2];
      }
    }
  });
  return planes;
}

Bytes halve(const Bytes& image, int planes) {
  const Index height = image.rows() / planes, width = image.cols();
  Bytes half(divide_up(height, 2) * planes, divide_up(width, 2));
  for (Index row = 0; row < half.rows(); ++row) {
    const Index y = row / planes * 2, plane = row % planes;
    const std::uint8_t* a = &image(y * planes + plane, 0);
    const std::uint8_t* b = &image(std::min(y + 1, height - 1) * planes + plane, 0);
    std::uint8_t* __restrict out = &half(row, 0);
    for (Index x = 0; x < width / 2; ++x) {
      out[x] = std::uint8_t((a[2 * x] + a[2 * x + 1] + b[2 * x] + b[2 * x + 1] + 2) / 4);
    }
    if (width % 2) out[width / 2] = std::uint8_t((a[width - 1] + b[width - 1] + 1) / 2);
  }
  return half;
}

// The pixel before a sample, and the share of the next one.
std::pair<Index, float> neighbours(Index sample, double step, Index size) {
  const double place = std::clamp((double(sample) + 0.5) * step - 0.5, 0.0, double(size - 1));
  return {Index(place), float(place - std::floor(place))};
}

// With a step below 2, a register of results comes from two registers of a row.
class Resampler {
 public:
  Resampler(const Bytes& image, int planes, double step, Index width)
      : image_(&image),
        planes_(planes),
        step_(step),
        starts_(divide_up(width, kLanes)),
        places_(round_up(width, kLanes)),
        shares_(places_.size()),
        row_(Array<float>::Zero(image.cols() + 2 * kLanes + 1)) {
    for (Index x = 0; x < places_.size(); ++x) {
      const auto [before, share] = neighbours(x, step, image.cols());
      if (x % kLanes == 0) starts_[x / kLanes] = before;
      places_[x] = std::int32_t(before - starts_[x / kLanes]);
      shares_[x] = share;
    }
  }

  void operator()(Index y, int plane, float* out) {
    const Index height = image_->rows() / planes_;
    const auto [before, down] = neighbours(y, step_, height);
    const std::uint8_t* a = &(*image_)(before * planes_ + plane, 0);
    const std::uint8_t* b = &(*image_)(std::min(before + 1, height - 1) * planes_ + plane, 0);
    float* __restrict row = row_.data();
    for (Index x = 0, end = image_->cols(); x < end; ++x) {
      row[x] = float(a[x]) + down * float(b[x] - a[x]);
    }
    for (Index x = 0, end = places_.size(); x < end; x += kLanes) {
      const simd::Ints places = simd::load(&places_[x]);
      const float* start = row + starts_[x / kLanes];
      const simd::Floats left = simd::pick(start, places), right = simd::pick(start + 1, places);
      simd::store(out + x, left + simd::load(&shares_[x]) * (right - left));
    }
  }

 private:
  const Bytes* image_;
  int planes_;
  double step_;
  Array<Index> starts_;
  Array<std::int32_t> places_;
  Array<float> shares_, row_;
};

}  // namespace

Octaves::Octaves(const ImageView& image, double largest_step) : planes_(image.channels) {
  octaves_.push_back(split(image));
  for (int i = 0; i < halvings(largest_step); ++i) {
    octaves_.push_back(halve(octaves_.back(), planes_));
  }
}

Planes Octaves::resample(double step, Index height, Index width) const {
  const int octave = halvings(step);
  return {height, width, planes_,
          Resampler(octaves_.at(octave), planes_, std::ldexp(step, -octave), width)};
}

}  // namespace sightkit
