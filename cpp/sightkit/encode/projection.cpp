#include "sightkit/encode/projection.h"

#include "sightkit/distance/code_panels.h"

namespace sightkit {

using Op = CodePanels::Op;

Projection::Projection(const MatrixView<std::int8_t>& codes, std::span<const float> steps,
                       std::span<const float> mean)
    : width_(codes.rows()), mean_(as_array(mean.data(), std::ssize(mean))) {
  require(codes.size() > 0 && width_ == std::ssize(steps) && codes.cols() == mean_.size(),
          "the arrays of the projection disagree with each other");
  steps_ = offsets_ = Array<float>::Zero(round_up(width_, Op::kWidth));
  steps_.head(width_) = as_array(steps.data(), width_);
  Matrix<float> directions = codes.cast<float>();
  for (Index d = 0; d < width_; ++d) {
    directions.row(d) *= steps[d];
    offsets_[d] =
        (as_array(&directions(d, 0), mean_.size()) * (float(Op::kByteCentre) - mean_)).sum();
  }
  for_floats_ = Panels(Term::product, Element::float32, directions);
  if (codes.cols() <= kWidestByteRow)
    for_bytes_ = std::make_shared<CodePanels>(codes.cast<Op::Operand>());
}

void Projection::apply(const Rows& descriptors, Matrix<float>& out) const {
  const Index count = descriptors.count(), length = mean_.size();
  require(descriptors.width() == length, "the descriptors and the projection differ in width");
  if (descriptors.element() != Element::uint8 || !for_bytes_) {
    Matrix<float> centred(count, length);
    for (Index i = 0; i < count; ++i) {
      descriptors.with_row(i,
                           [&](auto row) { centred.row(i) = row.template cast<float>() - mean_; });
    }
    return for_floats_.sums(centred, out.data(), out.cols());
  }
  Matrix<Op::Operand> codes(count, CodePanels::query_width(length));
  codes.rightCols(codes.cols() - length).setZero();
  Array<std::int32_t> sums(count);
  for (Index i = 0; i < count; ++i) {
    const auto* bytes = static_cast<const std::uint8_t*>(descriptors[i]);
    ops::code_bytes(bytes, length, &codes(i, 0));
    simd::Longs totals{};
    Index k = 0;
    for (; k + simd::kBytes <= length; k += simd::kBytes) {
      totals += simd::byte_differences(simd::load_as<simd::Longs>(bytes + k), simd::Longs{});
    }
    sums[i] = std::int32_t(simd::reduce(totals, simd::add) - Op::kByteCentre * length);
    for (; k < length; ++k) sums[i] += bytes[k];
  }
  for_bytes_->multiply(codes, sums.data(),
                       [to = out.data(), stride = out.cols(), steps = steps_.data(),
                        offsets = offsets_.data()](Index i, Index j, simd::Floats products)
                           SIGHTKIT_INLINE {
                             simd::store(to + i * stride + j, products * simd::load(steps + j) +
                                                                  simd::load(offsets + j));
                           });
}

}  // namespace sightkit
