#include "sightkit/parts/pyramid.h"

#include <cmath>
#include <cstring>

#include "sightkit/features/hog.h"
#include "sightkit/parallel/pool.h"
#include "sightkit/parts/octaves.h"
#include "sightkit/simd/vector.h"

namespace sightkit {
namespace {

constexpr int kOrientations = 9, kFirstTexture = 3 * kOrientations, kOutside = kChannels - 1;
constexpr int kLargestCode = 127;
// An orientation is at most 0.4, and a texture about twice that.
constexpr float kCodesPerUnit = kLargestCode / 0.4f;
// The image is resampled to give a cell so many pixels a side. More find no more objects.
constexpr int kCellPixels = 6, kSmallCellPixels = 4;
constexpr int kMostLevels = 1024, kMostPadding = 1024;
constexpr double kMostCells = 1 << 28;
// The last tile of a filter reads past the last cell.
constexpr Index kSpareCells = 16, kLanes = simd::kLanes<float>;

void fill(Level& level, const Octaves& octaves, const PyramidShape& shape) {
  const Index rows = level.rows - 2 * shape.pad_y, columns = level.columns - 2 * shape.pad_x;
  const Index cells = level.rows * level.columns + kSpareCells;
  level.planes.setZero(kPlanes, cells * kChannelGroup);
  for (Index i = 0; i < cells; ++i) {
    level.planes(kPlanes - 1, i * kChannelGroup + kOutside % kChannelGroup) = kLargestCode;
  }
  const int pixels = level.cell_size < kCellPixels ? kSmallCellPixels : kCellPixels;
  const Planes image = octaves.resample(level.cell_size / pixels, rows * pixels, columns * pixels);
  Array<std::int32_t> words(round_up(columns, kLanes));
  hog_cell_rows(image, pixels, kOrientations, [&](Index y, const Matrix<float>& channels) {
    for (int plane = 0; plane < kPlanes; ++plane) {
      for (Index x = 0; x < columns; x += kLanes) {
        simd::Ints word{};
        SIGHTKIT_UNROLL
        for (int k = 0; k < kChannelGroup; ++k) {
          const int channel = plane * kChannelGroup + k;
          if (channel == kOutside) break;
          const float scale = channel < kFirstTexture ? kCodesPerUnit : kCodesPerUnit / 2;
          const simd::Floats value = simd::load(&channels(channel, x)) * scale + 0.5f;
          word |= simd::convert<std::int32_t>(simd::min(value, simd::broadcast(127.f))) << 8 * k;
        }
        simd::store(&words[x], word);
      }
      const Index first = (y + shape.pad_y) * level.columns + shape.pad_x;
      std::memcpy(&level.planes(plane, first * kChannelGroup), words.data(),
                  columns * kChannelGroup);
    }
  });
}

}  // namespace

int mirrored_channel(int channel) {
  constexpr int n = kOrientations;
  if (channel < 2 * n) return (3 * n - channel) % (2 * n);
  if (channel < kFirstTexture) return 2 * n + (3 * n - channel) % n;
  return channel == kOutside ? channel : kFirstTexture + ((channel - kFirstTexture) ^ 1);
}

void Level::copy(Index x, Index y, Index width, Index height, bool mirrored,
                 std::int8_t* out) const {
  require(x >= 0 && y >= 0 && x <= columns - width && y <= rows - height,
          "a window lies outside its level");
  for (Index r = 0; r < height; ++r) {
    for (Index c = 0; c < width; ++c, out += kChannels) {
      const Index at = ((y + r) * columns + x + (mirrored ? width - 1 - c : c)) * kChannelGroup;
      std::int8_t cell[kChannels];
      for (int p = 0; p < kPlanes; ++p) {
        std::memcpy(cell + p * kChannelGroup, &planes(p, at), kChannelGroup);
      }
      if (mirrored) {
        _Pragma("GCC unroll 32") for (int k = 0; k < kChannels; ++k) {
          out[k] = cell[mirrored_channel(k)];
        }
      } else {
        std::memcpy(out, cell, kChannels);
      }
    }
  }
}

Pyramid::Pyramid(const ImageView& image, PyramidShape shape) : shape_(std::move(shape)) {
  require(image.height > 0 && image.width > 0, "the image is empty");
  require(shape_.first_cell > 0 && shape_.per_octave > 0 &&
              std::min(shape_.pad_x, shape_.pad_y) >= 0 &&
              std::max(shape_.pad_x, shape_.pad_y) <= kMostPadding,
          "the shape of the pyramid is out of range");
  std::vector<int>& wanted = shape_.levels;
  std::ranges::sort(wanted);
  wanted.erase(std::ranges::unique(wanted).begin(), wanted.end());
  if (wanted.empty()) return;
  require(wanted.front() >= 0 && wanted.back() < kMostLevels, "a level is out of range");
  levels_.resize(wanted.back() + 1, Level{0, 0, 0, {}});
  double total = 0;
  for (const int k : wanted) {
    const double within_octave = std::exp2(double(k % shape_.per_octave) / shape_.per_octave);
    const double size = std::ldexp(shape_.first_cell * within_octave, k / shape_.per_octave);
    const double rows = std::max(1.0, std::round(double(image.height) / size)) + 2 * shape_.pad_y;
    const double columns = std::max(1.0, std::round(double(image.width) / size)) + 2 * shape_.pad_x;
    require((total += rows * columns) <= kMostCells && size <= kMostCells,
            "the pyramid would be too large: shrink the image, or raise min_size");
    levels_[k] = {size, Index(rows), Index(columns), {}};
  }
  const Octaves octaves(image, levels_.back().cell_size / kSmallCellPixels);
  parallel_for(std::ssize(wanted), [&](Index i) { fill(levels_[wanted[i]], octaves, shape_); });
}

}  // namespace sightkit
