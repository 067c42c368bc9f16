#include "sightkit/distance/coded_filter.h"

#include <utility>

namespace sightkit {
namespace {

using Op = ops::CodeProduct;

constexpr Index kNarrowestForProducts =
    192;  // Below it, the second bound costs more than it saves.

// Codes are written in whole registers.
Index coded_width(Index width) { return round_up(width, simd::kLanes<float>); }

class Encoder {
 public:
  Encoder(const Space& space, const Rows& rows, Role role)
      : space_(space),
        rows_(rows),
        role_(role),
        embedded_(Array<float>::Zero(coded_width(space.width()))) {}

  // Writes `coded_width` codes. A row beyond their range gets zeros and an infinite error.
  Coding operator()(Index i, Op::Operand* codes) {
    const Index width = rows_.width();
    if (space_.keeps_bytes() && rows_.element() == Element::uint8) {
      ops::code_bytes(static_cast<const std::uint8_t*>(rows_[i]), width, codes);
      std::fill(codes + width, codes + coded_width(width), Op::Operand{});
      const ops::CodeMoments moments(codes, width);
      return {1, float(moments.squares), 0, Op::bias(moments.sum)};
    }
    float* values = embedded_.data();
    space_.embed(rows_, i, role_, values);
    float extra = 0;
    for (Index k = width; k < space_.width(); ++k) extra += std::exchange(values[k], 0);

    simd::Floats peaks{};
    for (Index k = 0; k < width; k += kLanes)
      peaks = simd::max(peaks, simd::abs(simd::load(values + k)));
    const float peak = simd::reduce(peaks, simd::max);
    if (std::max(peak, extra) > Space::kFurthestQuery) {
      std::fill_n(codes, coded_width(width), Op::Operand{});
      return {.step = 0, .norm = 0, .error = kInfinity<float>, .bias = 0};
    }

    const float step = std::max(peak, float(Space::kSmallest)) / kLargestCode, per_step = 1 / step;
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
    // The terms in epsilon leave room for the float32 arithmetic here and in the embedding.
    const float error = 1.001f * std::sqrt(simd::reduce(errors, simd::add)) +
                        4 * FLT_EPSILON * kLargestCode * std::sqrt(float(width));
    return {step, step * step * float(simd::reduce(squares, simd::add)) + extra * extra,
            step * error + FLT_EPSILON * extra, Op::bias(simd::reduce(sums, simd::add)),
            step * step * simd::reduce(excess, simd::add)};
  }

 private:
  static constexpr int kLargestCode = 127, kLanes = simd::kLanes<float>;

  const Space& space_;
  const Rows& rows_;
  Role role_;
  Array<float> embedded_;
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

  Encoder encode(space, base, Role::base);
  Array<Op::Operand> codes(coded_width(base.width()));
  Matrix<Op::Stored> panel(Op::kWidth, layout.padded_width());
  for (Index j = 0; j < block.count(); ++j) {
    if (j + 1 < block.count()) base.prefetch(block.ids[j + 1]);
    const Coding coding = encode(block.ids[j], codes.data());
    const Index place = j % Op::kWidth;
    Op::store_codes(codes.data(), panel.cols(), &panel(place, 0));
    if (place + 1 == Op::kWidth || j + 1 == block.count()) {
      layout.put(block.codes.data(), j - place, Rows(panel).slice(0, place + 1));
    }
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
  Encoder encode(space, queries, Role::query);
  for (Index i = 0; i < queries.count(); ++i) {
    if (i + 2 < queries.count()) queries.prefetch(i + 2);
    codings_[i] = encode(i, &codes_(i, 0));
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
