#include "sightkit/segment/snap.h"

#include <cmath>
#include <vector>

#include "sightkit/parallel/pool.h"

namespace sightkit {
namespace {

// The pixels between the centres of two neighbours in the small map make a span. Span s ends at the
// centre of neighbour s, and the first and the last lie beyond the outermost centres.
struct Spans {
  Spans(Index large, Index small) : starts(small + 2, large), fractions(large) {
    Index next = 0;
    for (Index i = 0; i < large; ++i) {
      const Index at = (2 * i + 1) * small + large;  // In units of 1 / (2 large).
      while (next <= at / (2 * large)) starts[next++] = i;
      fractions[i] = float(at % (2 * large)) / float(2 * large);
    }
  }

  std::vector<Index> starts;
  std::vector<float> fractions;
};

struct Candidate {
  std::int32_t region;
  Eigen::Array4f shares;  // At the top left, top right, bottom left and bottom right.
};

// The regions in the 4 x 4 neighbours around one span each way. Returns their number.
int gather(const MatrixView<std::int32_t>& regions, Index row, Index column, Candidate* found) {
  constexpr float kBefore[] = {1, 2, 1, 0}, kAfter[] = {0, 1, 2, 1};
  int count = 0;
  for (int j = 0; j < 4; ++j) {
    const Index y = std::clamp<Index>(row + j - 2, 0, regions.rows() - 1);
    const Eigen::Array4f down(kBefore[j], kBefore[j], kAfter[j], kAfter[j]);
    for (int i = 0; i < 4; ++i) {
      const auto region = regions(y, std::clamp<Index>(column + i - 2, 0, regions.cols() - 1));
      int k = 0;
      while (k < count && found[k].region != region) ++k;
      if (k == count) found[count++] = {region, Eigen::Array4f::Zero()};
      found[k].shares += down * Eigen::Array4f(kBefore[i], kAfter[i], kBefore[i], kAfter[i]);
    }
  }
  return count;
}

}  // namespace

Matrix<std::int32_t> snap_regions(const ImageView& image, const MatrixView<std::int32_t>& regions,
                                  const MatrixView<float>& colours, float tolerance) {
  require(
      regions.size() > 0 && regions.minCoeff() >= 0 && regions.maxCoeff() < colours.rows() &&
          colours.cols() == image.channels && tolerance > 0,
      "each region needs a colour with the image's channels, and the tolerance must be positive");
  const Spans down(image.height, regions.rows()), across(image.width, regions.cols());
  Matrix<std::int32_t> snapped(image.height, image.width);
  const Index chunk = chunk_for(8 * snapped.size() / regions.rows());
  parallel_chunks(regions.rows() + 1, chunk, [&](Index begin, Index end) {
    Candidate candidates[16];
    for (Index row = begin; row < end; ++row) {
      for (Index column = 0; column <= regions.cols(); ++column) {
        const int count = gather(regions, row, column, candidates);
        for (Index y = down.starts[row]; y < down.starts[row + 1]; ++y) {
          for (Index x = across.starts[column]; x < across.starts[column + 1]; ++x) {
            const float u = across.fractions[x], v = down.fractions[y];
            const Eigen::Array4f corners((1 - u) * (1 - v), u * (1 - v), (1 - u) * v, u * v);
            const std::uint8_t* pixel = image.row(y) + x * image.channels;
            std::int32_t chosen = candidates[0].region;
            float best = 0;
            for (int k = 0; count > 1 && k < count; ++k) {
              const std::int32_t region = candidates[k].region;
              float gap = tolerance;
              for (int c = 0; c < image.channels; ++c) {
                const float difference = float(pixel[c]) - colours(region, c);
                gap += difference * difference;
              }
              const float merit = (corners * candidates[k].shares).sum() / gap;
              if (merit > best || (merit == best && region < chosen)) best = merit, chosen = region;
            }
            snapped(y, x) = chosen;
          }
        }
      }
    }
  });
  return snapped;
}

}  // namespace sightkit
