#include "sightkit/features/patches.h"

#include <cfloat>
#include <cmath>

#include "sightkit/distance/panels.h"
#include "sightkit/parallel/pool.h"

namespace sightkit {

Matrix<float> extract_patches(const ImageView& image, const MatrixView<Index>& corners, int size,
                              float noise, const MatrixView<float>& whitening) {
  const Index run = Index{size} * image.channels, length = run * size, count = corners.rows();
  require(size > 0 && corners.cols() == 2 && (corners.array() >= 0).all() &&
              (corners.col(0).array() <= image.width - size).all() &&
              (corners.col(1).array() <= image.height - size).all(),
          "a patch lies outside the image");
  require(whitening.size() == 0 || (whitening.rows() == length && whitening.cols() == length),
          "the whitening does not fit the patches");
  Panels panels;
  if (whitening.size() > 0)
    panels = Panels(Term::product, Element::float32, Rows(whitening.data(), length, length));
  Matrix<float> patches(count, length);
  parallel_chunks(count, 1536, [&](Index begin, Index end) {
    Matrix<std::uint8_t> bytes(end - begin, length);
    for (Index i = begin; i < end; ++i) {
      for (Index r = 0; r < size; ++r) {
        std::copy_n(image.row(corners(i, 1) + r) + corners(i, 0) * image.channels, run,
                    &bytes(i - begin, r * run));
      }
    }
    Matrix<float> raw = bytes.cast<float>();
    if (noise >= 0) {
      raw.colwise() -= Eigen::VectorXf(raw.rowwise().mean());
      const Array<float> scales =
          (raw.rowwise().squaredNorm().array() / float(length) + (noise * noise + FLT_MIN))
              .sqrt()
              .inverse();
      for (Index i = 0; i < raw.rows(); ++i) raw.row(i) *= scales[i];
    }
    if (whitening.size() > 0) {
      panels.sums(raw, &patches(begin, 0), length);
    } else {
      patches.middleRows(begin, end - begin) = raw;
    }
  });
  return patches;
}

}  // namespace sightkit
