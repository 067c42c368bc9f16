#include "sightkit/features/filter_bank.h"

#include <cmath>
#include <vector>

#include "sightkit/parallel/pool.h"

namespace sightkit {
namespace {

// Row k is the filter for the k-th derivative. Those of the derivatives sum to zero.
Matrix<float> gaussian_filters(double scale) {
  const Index radius = Index(std::ceil(3 * scale));
  const Array<double> z =
      Array<double>::LinSpaced(2 * radius + 1, -double(radius), double(radius)) / scale;
  Array<double> bell = (-z.square() / 2).exp();
  bell /= bell.sum();
  Matrix<float> filters(3, z.size());
  filters.row(0) = bell.cast<float>();
  filters.row(1) = (z * bell).cast<float>();
  filters.row(2) = ((z.square() - (z.square() * bell).sum()) * bell).cast<float>();
  return filters;
}

struct Response {
  int plane, x_order, y_order;
};
constexpr Response kResponses[] = {{0, 0, 0}, {0, 1, 0}, {0, 0, 1}, {0, 2, 0},
                                   {0, 1, 1}, {0, 0, 2}, {1, 0, 0}, {2, 0, 0}};

}  // namespace

Matrix<float> filter_bank(const ImageView& image, std::span<const double> scales, int step,
                          bool with_colour) {
  require(step > 0 && std::ranges::all_of(scales, [](double s) { return s >= 0.5 && s <= 256; }),
          "the step must be positive, and each scale from 0.5 to 256");
  const Index first = step / 2, width = image.width, each = with_colour ? 8 : 6;
  const Index rows = divide_up(image.height - first, step),
              columns = divide_up(width - first, step);
  Matrix<float> responses(rows * columns, each * std::ssize(scales));
  if (responses.size() == 0) return responses;
  std::vector<Matrix<float>> planes{image.plane(Colour::grey)}, filters;
  if (with_colour)
    planes.insert(planes.end(), {image.plane(Colour::red_green), image.plane(Colour::yellow_blue)});
  for (const double scale : scales) filters.push_back(gaussian_filters(scale));

  parallel_chunks(rows, chunk_for(16 * width), [&](Index begin, Index end) {
    Array<float> down, across(width);
    for (Index r = begin; r < end; ++r) {
      for (Index k = 0; k < responses.cols(); ++k) {
        const Matrix<float>& filter = filters[k / each];
        const auto [plane, x_order, y_order] = kResponses[k % each];
        const Index radius = filter.cols() / 2;
        down.setZero(width + 2 * radius);
        for (Index t = 0; t < filter.cols(); ++t) {
          const Index y = std::clamp<Index>(first + r * step + t - radius, 0, image.height - 1);
          down.segment(radius, width) += filter(y_order, t) * as_array(&planes[plane](y, 0), width);
        }
        down.head(radius) = float(down[radius]);
        down.tail(radius) = float(down[radius + width - 1]);
        across.setZero();
        for (Index t = 0; t < filter.cols(); ++t)
          across += filter(x_order, t) * down.segment(t, width);
        for (Index c = 0; c < columns; ++c)
          responses(r * columns + c, k) = across[first + c * step];
      }
    }
  });
  return responses;
}

}  // namespace sightkit
