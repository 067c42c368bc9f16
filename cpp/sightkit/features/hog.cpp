#include "sightkit/features/hog.h"

#include <cmath>
#include <vector>

#include "sightkit/simd/vector.h"

namespace sightkit {
namespace {

constexpr float kClip = 0.2f;
// Added to a block's squared norm, in (grey levels a pixel)^2, so that faint noise stays faint.
constexpr float kNoiseEnergy = 0.01f;

void check_cells(int cell_size, int orientations) {
  require(cell_size > 0 && cell_size < (1 << 20) && orientations > 0 && orientations <= 180,
          "the cell size must be from 1 to 2^20, and the orientations from 1 to 180");
}

Matrix<float> energies(const Matrix<float>& cells, Index rows, Index columns) {
  Matrix<float> result(rows, columns);
  for (Index i = 0; i < cells.rows(); ++i) {
    float sum = 0;
    for (Index o = 0; o < cells.cols(); ++o) sum += cells(i, o) * cells(i, o);
    result.data()[i] = sum;
  }
  return result;
}

}  // namespace

CellGrid hog_blocks(const ImageView& image, int cell_size, int orientations, int block_size) {
  check_cells(cell_size, orientations);
  require(block_size > 0 && block_size <= 16, "the block size must be from 1 to 16");
  const CellGrid cells =
      orientation_histograms(planes_of(image), cell_size, {orientations, false, 0.5f});
  const Index run = Index{block_size} * orientations;  // One row of a block's cells.
  CellGrid blocks(cells.rows - block_size + 1, cells.columns - block_size + 1, block_size * run);
  const Matrix<float> energy = energies(cells.values, cells.rows, cells.columns);
  Array<float> scales(blocks.columns);
  for (Index r = 0; r < blocks.rows && blocks.columns > 0; ++r) {
    scales = kNoiseEnergy;
    for (Index k = 0; k < block_size * block_size; ++k) {
      scales += as_array(&energy(r + k / block_size, k % block_size), blocks.columns);
    }
    scales = scales.unaryExpr(kRoot).inverse();
    for (Index c = 0; c < blocks.columns; ++c) {
      for (Index k = 0; k < block_size; ++k) {
        const float* in = cells.at(r + k, c);
        float* out = blocks.at(r, c) + k * run;
        for (Index i = 0; i < run; ++i) out[i] = std::min(in[i] * scales[c], kClip);
      }
    }
    auto row = blocks.values.middleRows(r * blocks.columns, blocks.columns);
    scales = (row.rowwise().squaredNorm().array() + kNoiseEnergy).unaryExpr(kRoot).inverse();
    for (Index c = 0; c < blocks.columns; ++c) row.row(c) *= scales[c];
  }
  return blocks;
}

CellGrid hog_cells(const ImageView& image, int cell_size, int orientations) {
  check_cells(cell_size, orientations);
  CellGrid result(image.height / cell_size, image.width / cell_size, 3 * Index{orientations} + 4);
  hog_cell_rows(planes_of(image), cell_size, orientations, [&](Index r, const Matrix<float>& row) {
    result.values.middleRows(r * result.columns, result.columns) =
        row.leftCols(result.columns).transpose();
  });
  return result;
}

// Lanes are cells, so each row is turned into channels x cells first.
void hog_cell_rows(const Planes& image, int cell_size, int orientations, const CellRowSink& take) {
  using simd::Floats, simd::load;
  constexpr Index kLanes = simd::kLanes<float>;
  const Index n = orientations;
  const CellGrid cells = orientation_histograms(image, cell_size, {2 * orientations, true, 0});
  if (cells.values.size() == 0) return;
  const Index width = round_up(cells.columns, kLanes);
  Matrix<float> bins[2] = {Matrix<float>::Zero(2 * n, width), Matrix<float>::Zero(2 * n, width)};
  Matrix<float> channels(3 * n + 4, width);
  // Block c of a row of blocks has the corner before cell c as its centre.
  Array<float> energies[2], scales[2];
  const auto fetch = [&](Index r) {
    Matrix<float>& row = bins[r % 2];
    row.leftCols(cells.columns) =
        cells.values.middleRows(r * cells.columns, cells.columns).transpose();
    Array<float>& energy = energies[r % 2].setZero(width + 2 * kLanes);
    for (Index o = 0; o < n; ++o) {
      energy.segment(1, width) += (row.row(o) + row.row(o + n)).array().square();
    }
    energy[0] = energy[1];
    energy[cells.columns + 1] = energy[cells.columns];
  };
  const auto scale_blocks = [&](const Array<float>& a, const Array<float>& b, Array<float>& out) {
    const Index count = width + kLanes;
    out = (a.head(count) + a.segment(1, count) + b.head(count) + b.segment(1, count) + kNoiseEnergy)
              .unaryExpr(kRoot)
              .inverse();
  };
  fetch(0);
  scale_blocks(energies[0], energies[0], scales[0]);
  const float per_signed = 1 / std::sqrt(float(2 * n));
  for (Index r = 0; r < cells.rows; ++r) {
    const Index next = std::min(r + 1, cells.rows - 1);
    if (next > r) fetch(next);
    scale_blocks(energies[r % 2], energies[next % 2], scales[(r + 1) % 2]);
    const float *above = scales[r % 2].data(), *below = scales[(r + 1) % 2].data();
    const float* in = bins[r % 2].data();
    float* out = channels.data();
    for (Index c = 0; c < width; c += kLanes) {
      const Floats four[] = {load(above + c), load(above + c + 1), load(below + c),
                             load(below + c + 1)};
      Floats texture[4] = {};
      const auto put = [&](Index channel, Floats votes, bool is_signed) SIGHTKIT_INLINE {
        Floats sum{};
        SIGHTKIT_UNROLL
        for (int k = 0; k < 4; ++k) {
          const Floats clipped = simd::min(votes * four[k], simd::broadcast(kClip));
          sum += clipped;
          if (is_signed) texture[k] += clipped;
        }
        simd::store(out + channel * width + c, 0.5f * sum);
      };
      for (Index o = 0; o < n; ++o) {
        const Floats one = load(in + o * width + c), other = load(in + (o + n) * width + c);
        put(o, one, true);
        put(o + n, other, true);
        put(o + 2 * n, one + other, false);
      }
      for (Index k = 0; k < 4; ++k)
        simd::store(out + (3 * n + k) * width + c, texture[k] * per_signed);
    }
    take(r, channels);
  }
}

Array<float> hog_pyramid(const ImageView& image, int cell_size, int orientations, int levels) {
  check_cells(cell_size, orientations);
  require(levels > 0 && levels <= 8, "there must be 1 to 8 levels");
  std::vector<float> values;
  for (int level = 0; level < levels; ++level) {
    const CellGrid cells =
        orientation_histograms(planes_of(image), cell_size << level, {orientations, true, 0});
    const float scale = 1 / (float(levels) * (cells.values.sum() + kNoiseEnergy));
    for (const float vote : cells.values.reshaped<Eigen::RowMajor>())
      values.push_back(vote * scale);
  }
  return as_array(values.data(), std::ssize(values)).unaryExpr(kRoot);
}

}  // namespace sightkit
