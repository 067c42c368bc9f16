#include "sightkit/features/orientations.h"

#include "sightkit/features/gradient.h"
#include "sightkit/parallel/pool.h"

namespace sightkit {
namespace {

using simd::Floats;
using Corners = simd::Vector<float, 4>;  // Upper left, upper right, lower left, lower right.

constexpr Index kLanes = simd::kLanes<float>;

// For each pixel of a row: two neighbouring bins, and its vote for each.
struct RowVotes {
  explicit RowVotes(Index width) : bins(2, round_up(width, kLanes)), votes(2, bins.cols()) {}

  void fill(GradientRows& gradients, Index y, Index width, OrientationBins layout) {
    gradients.compute(y);
    const float per_turn = float(layout.is_signed ? layout.count : 2 * layout.count);
    for (Index x = 0; x < width; x += kLanes) {
      const Floats length = simd::load(gradients.lengths() + x);
      const Floats place = simd::load(gradients.turns() + x) * per_turn +
                           (float(layout.count) - layout.first_centre);
      simd::Ints first = simd::convert<std::int32_t>(place);
      const Floats share = place - simd::convert<float>(first);
      for (int wrap = 0; wrap < 3; ++wrap)
        first = first >= layout.count ? first - layout.count : first;
      simd::store(&bins(0, x), first);
      simd::store(&bins(1, x), first + 1 == layout.count ? simd::Ints{} : first + 1);
      simd::store(&votes(0, x), length - length * share);
      simd::store(&votes(1, x), length * share);
    }
  }

  Matrix<std::int32_t> bins;
  Matrix<float> votes;
};

}  // namespace

// The pixels between four cell centres form a square, and all vote for those four cells. A square
// sums its votes for the four in one register for each bin.
CellGrid orientation_histograms(const Planes& image, int cell_size, OrientationBins bins) {
  require(cell_size > 0 && bins.count > 0, "the cell size and the number of bins must be positive");
  CellGrid grid(image.height / cell_size, image.width / cell_size, bins.count);
  grid.values.setZero();
  if (grid.values.size() == 0) return grid;

  const Index half = cell_size / 2, squares = grid.columns + 1;
  const float per_cell = 1 / float(cell_size);
  const auto share = [&](Index phase) {
    return (float(phase) + (cell_size % 2 ? 0 : 0.5f)) * per_cell;
  };
  const auto start = [&](Index square) { return (square - 1) * cell_size + half; };
  GradientRows gradients(image);
  RowVotes row(image.width);
  Array<float> sums(squares * bins.count * 4);
  for (Index band = 0; band <= grid.rows; ++band) {
    checkpoint();
    sums.setZero();
    for (Index y = std::max<Index>(start(band), 0); y < std::min(start(band + 1), image.height);
         ++y) {
      row.fill(gradients, y, image.width, bins);
      const float down = share(y - start(band));
      // One phase of all squares at a time, so that no sum is added to twice in a row.
      for (Index phase = 0; phase < cell_size; ++phase) {
        const float right = share(phase);
        const Corners weights =
            per_cell * per_cell *
            Corners{(1 - down) * (1 - right), (1 - down) * right, down * (1 - right), down * right};
        const Index first = start(0) + phase < 0, end = std::min(image.width, start(squares));
        float* square = &sums[first * bins.count * 4];
        for (Index x = start(first) + phase; x < end; x += cell_size, square += bins.count * 4) {
          for (int side = 0; side < 2; ++side) {
            float* sum = square + 4 * row.bins(side, x);
            simd::store(sum, simd::load_as<Corners>(sum) + row.votes(side, x) * weights);
          }
        }
      }
    }
    for (Index lower = 0; lower < 2; ++lower) {
      const Index r = band - 1 + lower;
      if (r < 0 || r >= grid.rows) continue;
      // A cell is the right corner of its own square and the left of the next.
      const float *own = &sums[2 * lower + 1], *next = &sums[bins.count * 4 + 2 * lower];
      float* out = grid.at(r, 0);
      for (Index i = 0, end = grid.columns * bins.count; i < end; ++i)
        out[i] += own[4 * i] + next[4 * i];
    }
  }
  return grid;
}

}  // namespace sightkit
