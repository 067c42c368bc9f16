#include "sightkit/distance/coded_filter.h"

#include <utility>

namespace sightkit {
namespace {

using Op = ops::CodeProduct;

constexpr int kLanes = Op::kWidth;

// Below this, the second bound costs more than it saves.
constexpr Index kNarrowestForProducts = 192;

// Codes are written in whole registers.
Index coded_width(Index width) { return round_up(width, kLanes); }

// Rounding one row is a long chain of steps that wait for each other. So each step is taken for a
// panel's rows together.
class Encoder {
 public:
  Encoder(const Space& space, Index most_rows, Role role)
      : space_(space),
        role_(role),
        embedded_(
            Matrix<float>::Zero(std::min<Index>(most_rows, kLanes), coded_width(space.width()))) {}

  // For up to `kLanes` rows, writes `coded_width` codes and a coding each.
  void operator()(const Rows& rows, Op::Operand* codes, Coding* codings) {
    const Index width = rows.width(), count = rows.count(), stride = coded_width(width);
    if (space_.keeps_bytes() && rows.element() == Element::uint8) {
      for (Index i = 0; i < count; ++i, codes += stride) {
        if (i + 2 < count) rows.prefetch(i + 2);
        ops::code_bytes(static_cast<const std::uint8_t*>(rows[i]), width, codes);
        std::fill(codes + width, codes + stride, Op::Operand{});
        const ops::CodeMoments moments(codes, width);
        codings[i] = {1, float(moments.squares), 0, Op::bias(moments.sum)};
      }
      return;
    }
    space_.embed(rows, role_, embedded_.data(), embedded_.cols());
    float extras[kLanes] = {};
    for (Index k = width; k < space_.width(); ++k) {
      for (Index i = 0; i < count; ++i) extras[i] += std::exchange(embedded_(i, k), 0);
    }

    simd::Floats peaks[kLanes] = {};
    for (Index i = 0; i < count; ++i) peaks[i] = peaks_of(&embedded_(i, 0), width);
    const simd::Floats peak = simd::reduce_each(peaks, simd::max), extra = simd::load(extras);
    const simd::Floats step =
        simd::max(peak, simd::broadcast(float(Space::kSmallest))) / kLargestCode;
    // A row beyond the range of the codes gets zeros and an infinite error.
    const auto is_far = simd::max(peak, extra) > float(Space::kFurthestQuery);
    const simd::Floats per_step = is_far ? simd::Floats{} : 1 / step;

    Totals totals{};
    for (Index i = 0; i < count; ++i) round(i, width, per_step[i], codes + i * stride, totals);
    // The terms in epsilon leave room for the float32 arithmetic here and in the embedding.
    const simd::Floats error =
        step * (1.001f * simd::sqrt(simd::reduce_each(totals.errors, simd::add)) +
                4 * FLT_EPSILON * kLargestCode * std::sqrt(float(width))) +
        FLT_EPSILON * extra;
    const simd::Floats norm =
        step * step * simd::convert<float>(simd::reduce_each(totals.squares, simd::add)) +
        extra * extra;
    const simd::Floats excess = step * step * simd::reduce_each(totals.excesses, simd::add);
    const simd::Ints sum = simd::reduce_each(totals.sums, simd::add);
    for (Index i = 0; i < count; ++i) {
      codings[i] = is_far[i] ? Coding{.step = 0, .norm = 0, .error = kInfinity<float>, .bias = 0}
                             : Coding{step[i], norm[i], error[i], Op::bias(sum[i]), excess[i]};
    }
  }

 private:
  static constexpr int kLargestCode = 127;

  struct Totals {  // Of each row, not yet folded.
    simd::Floats errors[kLanes], excesses[kLanes];
    simd::Ints sums[kLanes], squares[kLanes];
  };

  static simd::Floats peaks_of(const float* values, Index width) {
    simd::Floats peaks{};
    for (Index k = 0; k < width; k += kLanes) {
      peaks = simd::max(peaks, simd::abs(simd::load(values + k)));
    }
    return peaks;
  }

  void round(Index i, Index width, float per_step, Op::Operand* codes, Totals& totals) const {
    const float* values = &embedded_(i, 0);
    simd::Floats errors{}, excess{};
    simd::Ints sums{}, squares{};
    for (Index k = 0; k < width; k += kLanes) {
      const simd::Floats exact = simd::load(values + k) * per_step;
      const simd::Ints code =
          simd::convert<std::int32_t>(exact + (kLargestCode + 1.5f)) - (kLargestCode + 1);
      const simd::Floats error = exact - simd::convert<float>(code);
      errors += error * error;
      excess += error * (2 * exact - error);
      sums += code;
      squares += code * code;
      simd::store_narrowed(codes + k, code);
    }
    totals.errors[i] = errors, totals.excesses[i] = excess;
    totals.sums[i] = sums, totals.squares[i] = squares;
  }

  const Space& space_;
  Role role_;
  Matrix<float> embedded_;
};

}  // namespace

void encode_block(const Space& space, const Rows& base, Block& block) {
  const PanelLayout<Op> layout(base.width());
  const Index padded = round_up(block.count(), Op::kWidth);
  block.codes.resize(layout.size(block.count()));
  block.steps.setZero(padded);
  block.offsets.setConstant(padded, kInfinity<float>);
  block.penalties.resize(block.count());
  block.errors.resize(block.count());
  block.excesses.resize(block.count());

  const Rows rows = base.select(block.ids);
  Encoder encode(space, rows.count(), Role::base);
  Matrix<Op::Operand> codes(kLanes, coded_width(base.width()));
  Matrix<Op::Stored> panel(kLanes, codes.cols());
  std::vector<Coding> codings(rows.count());
  for (Index first = 0; first < rows.count(); first += kLanes) {
    const Rows some = rows.slice(first, std::min(rows.count(), first + kLanes));
    encode(some, codes.data(), &codings[first]);
    Op::store_codes(codes.data(), some.count() * codes.cols(), panel.data());
    layout.put(block.codes.data(), first, Rows(panel).slice(0, some.count()));
  }
  for (Index j = 0; j < block.count(); ++j) {
    const Coding& coding = codings[j];
    // An infinite error gets a finite penalty, large enough to pass every cut.
    const double error = std::min(coding.error, Space::kLargest);
    const double error_share = (1 + 1 / CodedBounds::kShare) * error * error;
    block.penalties[j] = float((error_share + CodedBounds::kRounding * coding.norm) *
                               (1 + 4 * CodedBounds::kRounding));
    block.offsets[j] = coding.norm - block.penalties[j];
    block.steps[j] = coding.step;
    block.errors[j] = coding.error;
    block.excesses[j] = coding.excess;
  }
  block.is_lossless = (block.errors == 0).all();
  if (block.is_lossless || base.width() < kNarrowestForProducts) block.excesses.resize(0);
}

CodedFilter::CodedFilter(const Space& space, const Rows& queries)
    : layout_(queries.width()),
      codes_(queries.count(), coded_width(queries.width())),
      codings_(queries.count()),
      scores_(kTileRows, kMostBlockRows + Scores::kLanes) {
  Encoder encode(space, queries.count(), Role::query);
  for (Index first = 0; first < queries.count(); first += kLanes) {
    const Rows some = queries.slice(first, std::min(queries.count(), first + kLanes));
    encode(some, &codes_(first, 0), &codings_[first]);
  }
}

void CodedFilter::score(std::span<const Index> batch) {
  const Block& block = *block_;
  const Op::Operand* operands[kTileRows];
  float factors[kTileRows];
  std::int32_t biases[kTileRows];
  const Index padded = block.steps.size();
  for (std::size_t r = 0; r < batch.size(); ++r) {
    operands[r] = &codes_(batch[r], 0);
    factors[r] = -2 * codings_[batch[r]].step;
    biases[r] = codings_[batch[r]].bias;
    for (Index j = padded; j % Scores::kGroup; j += Scores::kLanes) {
      simd::store(&scores_(r, j), simd::broadcast(kInfinity<float>));
    }
  }
  const PanelRange<Op> range{block.codes.data(), layout_.panel_size(), 0, padded / Op::kWidth, 0,
                             layout_.steps};
  run_tiles<Op>(operands, int(batch.size()), range,
                [&factors, &biases, out = scores_.data(), steps = block.steps.data(),
                 offsets = block.offsets.data()](int r, Index j, simd::Ints sums) SIGHTKIT_INLINE {
                  const simd::Floats products =
                      simd::convert<float>(sums - biases[r]) * simd::load(steps + j);
                  simd::store(out + r * (kMostBlockRows + Scores::kLanes) + j,
                              simd::load(offsets + j) + factors[r] * products);
                });
}

}  // namespace sightkit
