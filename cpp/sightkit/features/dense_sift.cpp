#include "sightkit/features/dense_sift.h"

#include <cfloat>
#include <cmath>
#include <numeric>

#include "sightkit/features/gradient.h"
#include "sightkit/parallel/pool.h"
#include "sightkit/simd/bytes.h"

namespace sightkit {
namespace {

using simd::Floats;

constexpr int kOrientations = 8, kCells = 4, kLength = kCells * kCells * kOrientations;
constexpr int kLanes = simd::kLanes<float>;
constexpr double kWindowInCells = 2;  // The standard deviation of the Gaussian window.
constexpr float kClip = 0.2f, kByteScale = 512;
constexpr Index kBandHeight = 256;  // Pixel rows to a task.

using Cell = Eigen::Array<float, kOrientations, 1>;
using Descriptor = Eigen::Array<float, kLength, 1>;

// The last few rows of something computed from top to bottom.
class Ring {
 public:
  Ring(Index rows, Index width) : rows_(rows, round_up(width, kLanes)) { rows_.setZero(); }
  float* operator[](Index y) { return &rows_(y % rows_.rows(), 0); }

 private:
  Matrix<float> rows_;
};

// Rows of orientation votes, 8 floats to a pixel.
class Votes {
 public:
  Votes(const ImageView& image, Colour colour, Index first_row, Index kept)
      : image_(image),
        next_(first_row),
        gradients_(planes_of(image, colour)),
        votes_(kept, round_up(image.width, kLanes) * kOrientations) {}

  // Rows past an edge repeat it.
  const float* row(Index y) {
    y = std::clamp<Index>(y, 0, image_.height - 1);
    while (next_ <= y) compute(next_++);
    return votes_[y];
  }

 private:
  void compute(Index y) {
    gradients_.compute(y);
    // An angle's distance from orientation k round the circle is 4 - ||angle - k| - 4|.
    const Cell orientations = Cell::LinSpaced(0, kOrientations - 1);
    constexpr float kHalf = kOrientations / 2;
    float* out = votes_[y];
    const float *lengths = gradients_.lengths(), *turns = gradients_.turns();
    for (Index x = 0, width = image_.width; x < width; ++x) {
      const Cell nearness =
          ((kOrientations * turns[x] - orientations).abs() - kHalf).abs() - (kHalf - 1);
      Cell::Map(out + x * kOrientations) = lengths[x] * nearness.max(0.f);
    }
  }

  ImageView image_;
  Index next_;
  GradientRows gradients_;
  Ring votes_;
};

// Where the descriptors of one bin size lie.
struct Grid {
  Grid(const ImageView& image, const DenseSiftOptions& options, int bin_size)
      : step(options.step),
        bin(bin_size),
        pitch(std::gcd(step, bin)),
        // Centres of all sizes coincide, to the nearest pixel.
        margin(3 * Index{std::ranges::max(options.bin_sizes) - bin_size} / 2),
        columns(count(image.width)),
        rows(count(image.height)) {}

  Index count(Index side) const {
    const Index room = side - 1 - 2 * margin - (kCells - 1) * bin;
    return room < 0 ? 0 : room / step + 1;
  }
  Index start(Index i) const { return margin + i * step; }
  float centre(Index i) const { return float(start(i)) + 0.5f * float((kCells - 1) * bin + 1); }

  // Whether any descriptor from `first` to `last` has a cell at this pixel row or column.
  bool has_cell(Index at, Index first, Index last) const {
    for (Index cell = 0; cell < kCells; ++cell) {
      const Index from = at - cell * bin;
      if (from >= start(first) && from <= start(last) && (from - margin) % step == 0) return true;
    }
    return false;
  }

  Index step, bin, pitch, margin, columns, rows;
};

Descriptor window_weights(Index bin) {
  float means[kCells] = {};
  for (int cell = 0; cell < kCells; ++cell) {
    for (Index x = 1 - bin; x < bin; ++x) {
      const double z = (double(x) / double(bin) + cell - 0.5 * (kCells - 1)) / kWindowInCells;
      means[cell] += float(std::exp(-0.5 * z * z));
    }
  }
  Descriptor weights = Descriptor::NullaryExpr([&](Index i) {
    return means[i / kOrientations / kCells] * means[i / kOrientations % kCells];
  });
  return weights * (kOrientations / weights.sum());  // A descriptor then sums to its mean gradient.
}

// Computes the descriptors of some rows of one grid.
class Band {
 public:
  Band(const Grid& grid, const DenseSiftOptions& options, Index width, Index first, Index end)
      : grid_(grid),
        options_(options),
        width_(width),
        first_(first),
        end_(end),
        weights_(window_weights(grid.bin)),
        taps_(Array<float>::NullaryExpr(2 * grid.bin - 1,
                                        [bin = grid.bin](Index t) {
                                          return float(bin - std::abs(t + 1 - bin)) /
                                                 float(bin * bin);
                                        })),
        sources_(taps_.size()),
        blurred_((round_up(width, kLanes) + 2 * grid.bin) * kOrientations),
        cells_((kCells - 1) * grid.bin / grid.pitch + 1, (width / grid.pitch + 1) * kOrientations) {
    for (Index x = grid.margin; x < width; x += grid.pitch) {
      if (grid.has_cell(x, 0, grid.columns - 1)) cell_columns_.push_back(x);
    }
  }

  // Handles the cells whose filter ends at pixel row `y`, and the descriptors that they complete.
  // Writes grid point i to row i of the outputs.
  void advance(Votes& votes, Index y, std::uint8_t* descriptors) {
    const Index at = y - (grid_.bin - 1);
    if (!grid_.has_cell(at, first_, end_ - 1)) return;
    blur_down(votes, at);
    blur_across(cells_[(at - grid_.margin) / grid_.pitch]);
    const Index top = at - (kCells - 1) * grid_.bin - grid_.margin;
    if (top < first_ * grid_.step || top % grid_.step != 0) return;
    const Index point = top / grid_.step * grid_.columns;
    describe_row(top, descriptors + point * kLength);
  }

 private:
  void blur_down(Votes& votes, Index y) {
    const Index taps = taps_.size();
    for (Index t = 0; t < taps; ++t) sources_[t] = votes.row(y + t - (grid_.bin - 1));
    float* out = &blurred_[grid_.bin * kOrientations];
    constexpr int kRun = 4;
    for (Index i = 0, end = width_ * kOrientations; i < end; i += kRun * kLanes) {
      Floats sums[kRun] = {};
      for (Index t = 0; t < taps; ++t) {
        SIGHTKIT_UNROLL
        for (int k = 0; k < kRun; ++k)
          sums[k] += taps_[t] * simd::load(sources_[t] + i + k * kLanes);
      }
      SIGHTKIT_UNROLL
      for (int k = 0; k < kRun; ++k) simd::store(out + i + k * kLanes, sums[k]);
    }
    for (Index x = 1; x < grid_.bin; ++x) {
      Cell::Map(out - x * kOrientations) = Cell::Map(out);
      Cell::Map(out + (width_ - 1 + x) * kOrientations) =
          Cell::Map(out + (width_ - 1) * kOrientations);
    }
  }

  void blur_across(float* cells) const {
    const Index bin = grid_.bin;
    const float* taps = &taps_[bin - 1];
    const auto pitch = std::uint32_t(grid_.pitch);
    for (const Index x : cell_columns_) {
      const float* in = &blurred_[(x + bin) * kOrientations];
      Cell sum = taps[0] * Cell::Map(in);
      for (Index t = 1; t < bin; ++t) {
        sum += taps[t] * (Cell::Map(in - t * kOrientations) + Cell::Map(in + t * kOrientations));
      }
      Cell::Map(cells + std::uint32_t(x - grid_.margin) / pitch * kOrientations) = sum;
    }
  }

  void describe_row(Index top, std::uint8_t* out) {
    const float* rows[kCells];
    for (int r = 0; r < kCells; ++r) rows[r] = cells_[(top + r * grid_.bin) / grid_.pitch];
    const Index to_cell = grid_.bin / grid_.pitch * kOrientations;
    const Index to_next = grid_.step / grid_.pitch * kOrientations;
    // Gathering a batch before normalising it lets the long chains of sums and roots overlap.
    constexpr Index kBatch = 16;
    Descriptor batch[kBatch];
    float scales[kBatch];
    for (Index first = 0; first < grid_.columns; first += kBatch) {
      const Index count = std::min(kBatch, grid_.columns - first);
      for (Index b = 0; b < count; ++b) {
        SIGHTKIT_UNROLL
        for (int cell = 0; cell < kCells * kCells; ++cell) {
          batch[b].segment<kOrientations>(cell * kOrientations) =
              Cell::Map(rows[cell / kCells] + (first + b) * to_next + cell % kCells * to_cell);
        }
      }
      for (Index b = 0; b < count; ++b) {
        batch[b] *= weights_;
        const bool has_contrast = batch[b].sum() > options_.min_contrast;
        scales[b] = has_contrast ? kClip * std::sqrt(batch[b].square().sum()) : 0;
      }
      for (Index b = 0; b < count; ++b) {
        batch[b] = batch[b].min(scales[b]);
        scales[b] = kByteScale /
                    std::sqrt(FLT_MIN + (options_.root ? batch[b].sum() : batch[b].square().sum()));
      }
      for (Index b = 0; b < count; ++b) {
        for (int i = 0; i < kLength; i += kLanes) {
          Floats values = simd::load(&batch[b][i]);
          if (options_.root) values = simd::sqrt(values);
          values = simd::min(values * scales[b] + 0.5f, simd::broadcast(255.f));
          simd::store_narrowed(out + (first + b) * kLength + i,
                               simd::convert<std::int32_t>(values));
        }
      }
    }
  }

  const Grid& grid_;
  const DenseSiftOptions& options_;
  Index width_, first_, end_;
  Descriptor weights_;
  Array<float> taps_;
  std::vector<const float*> sources_;
  std::vector<Index> cell_columns_;
  Array<float> blurred_;
  Ring cells_;
};

Matrix<float> centres(const std::vector<Grid>& grids, Index count) {
  Matrix<float> xy(count, 2);
  Index point = 0;
  for (const Grid& grid : grids) {
    for (Index row = 0; row < grid.rows; ++row) {
      for (Index column = 0; column < grid.columns; ++column, ++point) {
        xy(point, 0) = grid.centre(column);
        xy(point, 1) = grid.centre(row);
      }
    }
  }
  return xy;
}

}  // namespace

LocalFeatures dense_sift(const ImageView& image, const DenseSiftOptions& options) {
  require(options.step > 0, "step must be positive");
  require(options.colour >= Colour::grey && options.colour <= Colour::strongest, "unknown colour");
  require(!options.bin_sizes.empty() && std::ranges::min(options.bin_sizes) > 0,
          "bin sizes must be positive");
  std::vector<Grid> grids;
  std::vector<Index> firsts{0};
  for (const int bin : options.bin_sizes) {
    const Grid grid(image, options, bin);
    if (grid.rows * grid.columns == 0) continue;
    grids.push_back(grid);
    firsts.push_back(firsts.back() + grid.rows * grid.columns);
  }
  LocalFeatures features;
  features.descriptors.resize(firsts.back(), kLength);

  Index rows = 0, reach = 0;
  for (const Grid& grid : grids) {
    rows = std::max(rows, grid.rows);
    reach = std::max(reach, grid.bin);
  }
  const Index rows_per_task = divide_up(std::max(kBandHeight, 24 * reach), options.step);
  parallel_chunks(rows, rows_per_task, [&](Index first, Index end) {
    const Index top = std::max<Index>(0, first * options.step - (reach - 1));
    Index bottom = 0;
    std::vector<Band> bands;
    for (const Grid& grid : grids) {
      bands.emplace_back(grid, options, image.width, first, std::min(end, grid.rows));
      bottom = std::max(bottom, grid.start(std::min(end, grid.rows) - 1) + kCells * grid.bin);
    }
    Votes votes(image, options.colour, top, 2 * reach - 1);
    for (Index y = top; y < bottom; ++y) {
      for (std::size_t g = 0; g < grids.size(); ++g) {
        bands[g].advance(votes, y, &features.descriptors(firsts[g], 0));
      }
    }
  });
  features.xy = centres(grids, firsts.back());
  return features;
}

}  // namespace sightkit
