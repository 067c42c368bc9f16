#include "sightkit/encode/screen.h"

#include <bit>
#include <cfloat>
#include <cmath>

namespace sightkit {
namespace {

using simd::Floats;

constexpr Index kLanes = simd::kLanes<float>;
constexpr float kLargestCode = 127;
constexpr float kSquareScale = 1.f / 3;  // Gives squares about the range of the values.
constexpr float kFurthest = 1e4;         // In standard deviations. It keeps squares finite.
constexpr float kDoubt = 0.6f;           // Twice the standard deviation of one rounding, in steps.

}  // namespace

// In standardised columns u, a component's cost is a constant plus factors times (u, u^2). What all
// components share changes no posterior, so the median factors are taken off before rounding.
Screen::Screen(const Mixture& mixture) {
  const Index count = mixture.means.rows(), width = mixture.means.cols(),
              padded = round_up(width, kLanes);
  const Array<double> shares = mixture.weights / mixture.weights.sum();
  origin_ = per_unit_ = Array<float>::Zero(padded);
  Array<double> constants = -mixture.weights.log();
  Matrix<double> factors = Matrix<double>::Zero(count, 2 * padded);
  for (Index k = 0; k < width; ++k) {
    const Array<double> variances = mixture.variances.col(k);
    origin_[k] = float((shares * mixture.means.col(k).array()).sum());
    const Array<double> means = mixture.means.col(k).array() - double(origin_[k]);
    const double unit = std::sqrt((shares * (variances + means.square())).sum());
    per_unit_[k] = float(1 / unit);
    factors.col(k) = -unit * means / variances;
    factors.col(padded + k) = unit * unit / kSquareScale / 2 / variances;
    constants += (variances.log() + means.square() / variances) / 2;
    for (const Index column : {k, padded + k}) {
      Array<double> sorted = factors.col(column);
      std::nth_element(sorted.data(), sorted.data() + count / 2, sorted.data() + count);
      factors.col(column).array() -= sorted[count / 2];
    }
  }
  constants_.setConstant(round_up(count, kLanes), kInfinity<float>);
  steps_ = lengths_ = Array<float>::Zero(constants_.size());
  constants_.head(count) = (constants - constants.minCoeff()).min(1e30).cast<float>();
  Matrix<CodePanels::Op::Operand> codes(count, factors.cols());
  for (Index c = 0; c < count; ++c) {
    steps_[c] = float(std::max(factors.row(c).cwiseAbs().maxCoeff() / kLargestCode, 1e-30));
    lengths_[c] = float(factors.row(c).norm());
    for (Index k = 0; k < codes.cols(); ++k)
      codes(c, k) = CodePanels::Op::Operand(std::lrint(factors(c, k) / steps_[c]));
  }
  panels_.emplace(codes);
}

void Screen::pick(const Matrix<float>& rows, float window, std::vector<Share>& candidates) const {
  const Index count = rows.rows(), width = origin_.size(), padded = constants_.size();
  const auto standardised = [&](Index i, Index k) SIGHTKIT_INLINE {
    const Floats u =
        (simd::load(&rows(i, k)) - simd::load(&origin_[k])) * simd::load(&per_unit_[k]);
    return simd::min(simd::max(u, simd::broadcast(-kFurthest)), simd::broadcast(kFurthest));
  };
  Array<float> steps(count), lengths(count);
  for (Index i = 0; i < count; ++i) {
    Floats peaks{}, squares{};
    for (Index k = 0; k < width; k += kLanes) {
      const Floats u = standardised(i, k), square = u * u;
      peaks = simd::max(peaks, square);
      squares += square * (1 + square * (kSquareScale * kSquareScale));
    }
    steps[i] = simd::reduce(peaks, simd::max);
    lengths[i] = simd::reduce(squares, simd::add);
  }
  steps = steps.unaryExpr(kRoot).max(kSquareScale * steps).max(1e-10f) / kLargestCode;
  lengths = kDoubt * lengths.unaryExpr(kRoot);
  const Array<float> per_step = steps.inverse();
  Matrix<CodePanels::Op::Operand> codes(count, 2 * width);
  Array<std::int32_t> sums(count);
  for (Index i = 0; i < count; ++i) {
    simd::Ints total{};
    for (Index k = 0; k < width; k += kLanes) {
      const Floats u = standardised(i, k), scaled = u * per_step[i];
      const simd::Ints first =
          simd::convert<std::int32_t>(scaled + (kLargestCode + 1.5f)) - int(kLargestCode + 1);
      const simd::Ints second = simd::convert<std::int32_t>(scaled * u * kSquareScale + 0.5f);
      simd::store_narrowed(&codes(i, k), first);
      simd::store_narrowed(&codes(i, width + k), second);
      total += first + second;
    }
    sums[i] = simd::reduce(total, simd::add);
  }

  Matrix<float> lows(count, padded);
  panels_->multiply(codes, sums.data(),
                    [out = lows.data(), padded](Index i, Index j, Floats products)
                        SIGHTKIT_INLINE { simd::store(out + i * padded + j, products); });
  Array<float> cuts(count);
  for (Index i = 0; i < count; ++i) {
    Floats highs = simd::broadcast(FLT_MAX / 2);
    float* low = &lows(i, 0);
    const float step = steps[i], length = lengths[i];
    for (Index j = 0; j < padded; j += kLanes) {
      const Floats own_steps = simd::load(&steps_[j]);
      const Floats cost = simd::load(&constants_[j]) + step * own_steps * simd::load(low + j);
      const Floats doubt = kDoubt * step * simd::load(&lengths_[j]) + length * own_steps;
      highs = simd::min(highs, cost + doubt / 2);
      simd::store(low + j, cost - doubt / 2);
    }
    cuts[i] = simd::reduce(highs, simd::min) + window;
  }

  Index found = 0;
  for (Index i = 0; i < count; ++i) {
    if (std::ssize(candidates) < found + padded + 4)
      candidates.resize(found + padded + 4 + 4 * (count - i));
    Share* out = candidates.data();
    const Floats cut = simd::broadcast(cuts[i]);
    for (Index first = 0; first < padded; first += 64) {
      std::uint64_t bits = 0;
      for (Index j = first; j < std::min(padded, first + 64); j += kLanes) {
        bits |= std::uint64_t{simd::bits_at_most(simd::load(&lows(i, j)), cut)} << (j - first);
      }
      // Four at a time whether they exist or not, since a loop of unknown length mispredicts.
      const Index end = found + std::popcount(bits);
      do {
        SIGHTKIT_UNROLL
        for (int k = 0; k < 4; ++k, bits &= bits - 1) {
          out[found + k].row = std::int32_t(i);
          out[found + k].centre = std::int32_t(first + std::countr_zero(bits));
        }
      } while ((found += 4) < end);
      found = end;
    }
  }
  candidates.resize(found);
}

}  // namespace sightkit
