#include "sightkit/features/hog.h"

#include <cmath>
#include <vector>

#include "sightkit/simd/vector.h"

namespace sightkit {
namespace {

constexpr float kClip = 0.2f;
// Added to a block's squared norm, in (grey levels a pixel)^2, so that faint noise stays faint.
constexpr float kNoiseEnergy = 0.01f;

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
  require(block_size > 0, "the block size must be positive");
  const CellGrid cells = orientation_histograms(image, cell_size, {orientations, false, 0.5f});
  const Index run = Index{block_size} * orientations;  // One row of a block's cells.
  CellGrid blocks(cells.rows - block_size + 1, cells.columns - block_size + 1, block_size * run);
  const Matrix<float> energy = energies(cells.values, cells.rows, cells.columns);
  Array<float> scales(blocks.columns);
  for (Index r = 0; r < blocks.rows && blocks.columns > 0; ++r) {
    scales = kNoiseEnergy;
    for (Index k = 0; k < block_size * block_size; ++k) {
      scales += as_array(&energy(r + k / block_size, k % block_size), blocks.columns);
    }
    scales = scales.sqrt().inverse();
    for (Index c = 0; c < blocks.columns; ++c) {
      for (Index k = 0; k < block_size; ++k) {
        const float* in = cells.at(r + k, c);
        float* out = blocks.at(r, c) + k * run;
        for (Index i = 0; i < run; ++i) out[i] = std::min(in[i] * scales[c], kClip);
      }
    }
    auto row = blocks.values.middleRows(r * blocks.columns, blocks.columns);
    scales = (row.rowwise().squaredNorm().array() + kNoiseEnergy).sqrt().inverse();
    for (Index c = 0; c < blocks.columns; ++c) row.row(c) *= scales[c];
  }
  return blocks;
}

CellGrid hog_cells(const ImageView& image, int cell_size, int orientations) {
  const Index n = orientations;
  const CellGrid cells = orientation_histograms(image, cell_size, {2 * orientations, true, 0});
  CellGrid result(cells.rows, cells.columns, 3 * n + 4);
  if (result.values.size() == 0) return result;
  const Matrix<float> unsigned_cells = cells.values.leftCols(n) + cells.values.rightCols(n);
  const Matrix<float> energy = energies(unsigned_cells, cells.rows, cells.columns);
  // Block (r, c) has the corner between four cells as its centre.
  Matrix<float> scales(cells.rows + 1, cells.columns + 1);
  for (Index r = 0; r <= cells.rows; ++r) {
    const Index up = std::max<Index>(r - 1, 0), down = std::min(r, cells.rows - 1);
    for (Index c = 0; c <= cells.columns; ++c) {
      const Index left = std::max<Index>(c - 1, 0), right = std::min(c, cells.columns - 1);
      scales(r, c) =
          energy(up, left) + energy(up, right) + energy(down, left) + energy(down, right);
    }
  }
  scales = (scales.array() + kNoiseEnergy).sqrt().inverse();

  using Four = simd::Vector<float, 4>;
  const float per_signed = 1 / std::sqrt(float(2 * n));
  for (Index r = 0; r < cells.rows; ++r) {
    for (Index c = 0; c < cells.columns; ++c) {
      const Four four{scales(r, c), scales(r, c + 1), scales(r + 1, c), scales(r + 1, c + 1)};
      float* out = result.at(r, c);
      std::copy_n(cells.at(r, c), 2 * n, out);
      std::copy_n(&unsigned_cells(r * cells.columns + c, 0), n, out + 2 * n);
      Four texture{};
      for (Index o = 0; o < 2 * n; ++o) texture += simd::min(out[o] * four, Four{} + kClip);
      for (Index o = 0; o < 3 * n; ++o) {
        const auto clipped = [value = out[o]](float scale) {
          return std::min(value * scale, kClip);
        };
        out[o] = 0.5f * (clipped(four[0]) + clipped(four[1]) + clipped(four[2]) + clipped(four[3]));
      }
      simd::store(out + 3 * n, texture * per_signed);
    }
  }
  return result;
}

Array<float> hog_pyramid(const ImageView& image, int cell_size, int orientations, int levels) {
  require(levels > 0 && levels <= 8 && cell_size < (1 << 20), "there must be 1 to 8 levels");
  std::vector<float> values;
  for (int level = 0; level < levels; ++level) {
    const CellGrid cells =
        orientation_histograms(image, cell_size << level, {orientations, true, 0});
    const float scale = 1 / (float(levels) * (cells.values.sum() + kNoiseEnergy));
    for (const float vote : cells.values.reshaped<Eigen::RowMajor>())
      values.push_back(vote * scale);
  }
  return as_array(values.data(), std::ssize(values)).sqrt();
}

}  // namespace sightkit
