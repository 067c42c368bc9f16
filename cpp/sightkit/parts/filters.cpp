#include "sightkit/parts/filters.h"

#include "sightkit/distance/ops.h"
#include "sightkit/distance/tile.h"
#include "sightkit/parallel/pool.h"

namespace sightkit {
namespace {

using Op = ops::SmallCodeProduct;
static_assert(Op::kGroup == kChannelGroup);

constexpr int kMirrorPair = 2;
constexpr Index kProductsPerTask = 1 << 26;

// Panels that are not packed: each step is one group of channels of one cell of the filter.
struct Places {
  static constexpr Index panel_size = Op::kWidth * Op::kGroup, first_step = 0;

  SIGHTKIT_INLINE const std::int8_t* at(Index panel, Index step) const {
    return starts[step] + panel * panel_size;
  }

  const std::int8_t* const* starts;
  Index first_panel, end_panel, end_step;
};

}  // namespace

Index Filters::add(const float* weights, bool mirrored) {
  Array<float> values(height_ * width_ * kChannels);
  for (Index cell = 0; cell < height_ * width_; ++cell) {
    const Index x = cell % width_, source = mirrored ? cell - x + width_ - 1 - x : cell;
    for (int k = 0; k < kChannels; ++k) {
      values[cell * kChannels + k] =
          weights[source * kChannels + (mirrored ? mirrored_channel(k) : k)];
    }
  }
  require(values.allFinite(), "a filter has weights that are not finite");
  const float step = std::max(values.abs().maxCoeff() / 127, std::numeric_limits<float>::min());
  codes_.push_back((values / step).round().cast<std::int8_t>());
  steps_.push_back(step);
  return std::ssize(steps_) - 1;
}

Matrix<float> Filters::score(const Level& level) const {
  std::vector<const std::int8_t*> starts;
  starts.reserve(height_ * width_ * kPlanes);
  for (Index cell = 0; cell < height_ * width_; ++cell) {
    const Index offset = (cell / width_ * level.columns + cell % width_) * kChannelGroup;
    for (int plane = 0; plane < kPlanes; ++plane) starts.push_back(&level.planes(plane, offset));
  }
  const Index places = (level.rows - height_ + 1) * level.columns - width_ + 1;
  const Index panels = divide_up(places, Op::kWidth), count = std::ssize(codes_);
  Matrix<float> scores(count, (panels + 1) * Op::kWidth);
  scores.rightCols(Op::kWidth).setZero();
  const Index per_panel = count * std::ssize(starts) * Places::panel_size;
  const Index chunk = round_up(divide_up(kProductsPerTask, per_panel), kTilePanels);
  parallel_chunks(panels, chunk, [&](Index begin, Index end) {
    const Places range{starts.data(), begin, end, std::ssize(starts)};
    for (Index first = 0; first < count; first += kTileRows) {
      const int some = int(std::min<Index>(kTileRows, count - first));
      const std::int8_t* queries[kTileRows];
      for (int r = 0; r < some; ++r) queries[r] = codes_[first + r].data();
      run_tiles<Op, kMirrorPair>(
          queries, some, range,
          [out = &scores(first, 0), stride = scores.cols(), steps = &steps_[first]](
              int r, Index place, simd::Ints sums) SIGHTKIT_INLINE {
            simd::store(out + r * stride + place, simd::convert<float>(sums) * steps[r]);
          });
    }
  });
  return scores;
}

}  // namespace sightkit
