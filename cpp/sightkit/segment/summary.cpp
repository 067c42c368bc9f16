#include "sightkit/segment/summary.h"

#include <utility>
#include <vector>

#include "sightkit/parallel/pool.h"

namespace sightkit {

RegionSummary summarize_regions(const ImageView& image, const MatrixView<std::int32_t>& regions,
                                Index count) {
  require(regions.rows() == image.height && regions.cols() == image.width && regions.size() > 0 &&
              regions.minCoeff() >= 0 && regions.maxCoeff() < count,
          "the regions must have the image's size, and numbers from 0 to below their count");
  require(count <= std::max<Index>(regions.size(), 1 << 16), "there are more regions than pixels");
  const int channels = image.channels;
  Matrix<double> sums = Matrix<double>::Zero(count, 3 + 2 * channels);
  // A region has few neighbours, so a short list is the quickest map.
  std::vector<std::vector<std::pair<std::int32_t, Index>>> higher(count);
  Index pairs = 0;
  const auto touch = [&](std::int32_t a, std::int32_t b) {
    if (a == b) return;
    auto& list = higher[std::min(a, b)];
    for (auto& [other, length] : list) {
      if (other == std::max(a, b)) return void(++length);
    }
    list.emplace_back(std::max(a, b), 1);
    ++pairs;
  };
  for (Index y = 0; y < image.height; ++y) {
    if (y % 64 == 0) checkpoint();
    const std::uint8_t* pixel = image.row(y);
    for (Index x = 0; x < image.width; ++x) {
      double* sum = &sums(regions(y, x), 0);
      sum[0] += 1, sum[1] += double(x) + 0.5, sum[2] += double(y) + 0.5;
      for (int c = 0; c < channels; ++c, ++pixel) {
        sum[3 + c] += *pixel, sum[3 + channels + c] += *pixel * *pixel;
      }
      if (x > 0) touch(regions(y, x), regions(y, x - 1));
      if (y > 0) touch(regions(y, x), regions(y - 1, x));
    }
  }
  Matrix<Index> borders(pairs, 3);
  for (Index region = 0, row = 0; region < count; ++region) {
    std::ranges::sort(higher[region]);
    for (const auto& [other, length] : higher[region]) borders.row(row++) << region, other, length;
  }
  return {std::move(sums), std::move(borders)};
}

}  // namespace sightkit
