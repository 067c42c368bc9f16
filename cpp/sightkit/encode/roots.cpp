#include "sightkit/encode/roots.h"

#include <cmath>

namespace sightkit {
namespace {

template <class Values>
void scale_to_unit(Values values) {
  values *= 1 / std::max(values.norm(), 1e-30f);
}

}  // namespace

Matrix<float> rooted_moments(const MatrixView<float>& sums, const MatrixView<float>& scales,
                             const MatrixView<float>& offsets, bool each_centre) {
  const Index centres = scales.rows(), width = scales.cols();
  require(
      sums.cols() == centres * (1 + width) && offsets.rows() == centres && offsets.cols() == width,
      "the sums, the scales and the offsets disagree");
  Matrix<float> codes(sums.rows(), centres * width);
  for (Index i = 0; i < codes.rows(); ++i) {
    for (Index centre = 0; centre < centres; ++centre) {
      const float *in = sums.data() + (i * centres + centre) * (1 + width), mass = *in++;
      const float *scale = scales.data() + centre * width,
                  *offset = offsets.data() + centre * width;
      float* __restrict out = codes.data() + (i * centres + centre) * width;
      for (Index k = 0; k < width; ++k) {
        const float value = in[k] * scale[k] - mass * offset[k];
        out[k] = std::copysign(std::sqrt(std::abs(value)), value);
      }
      if (each_centre) scale_to_unit(Eigen::VectorXf::Map(out, width));
    }
    scale_to_unit(codes.row(i));
  }
  return codes;
}

}  // namespace sightkit
