#include "sightkit/features/filter_bank.h"

#include <cmath>
#include <vector>

#include "sightkit/parallel/pool.h"
#include "sightkit/simd/vector.h"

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

constexpr Index kLanes = simd::kLanes<float>, kDerivatives = 5;
// For each order along y, the responses of the orders along x.
constexpr Index kResponseOf[3][3] = {{0, 1, 3}, {2, 4}, {5}};

// out[k] = the sum over t of filters(k, t) times the row source(t), in whole registers.
template <int Orders, class Source>
void correlate(const Matrix<float>& filters, Source source, Index width, float* const* out) {
  for (Index x = 0; x < width; x += kLanes) {
    simd::Floats sums[Orders] = {};
    for (Index t = 0; t < filters.cols(); ++t) {
      const simd::Floats values = simd::load(source(t) + x);
      SIGHTKIT_UNROLL
      for (int k = 0; k < Orders; ++k) sums[k] += filters(k, t) * values;
    }
    for (int k = 0; k < Orders; ++k) simd::store(out[k] + x, sums[k]);
  }
}

// The responses of row y of a plane whose orders sum to less than `Orders`, into rows of `out`.
template <int Orders>
void respond(const Matrix<float>& plane, Index width, Index y, const Matrix<float>& filters,
             Matrix<float>& down, float* out) {
  const Index radius = filters.cols() / 2;
  float* const middles[] = {&down(0, radius), &down(1, radius), &down(2, radius)};
  correlate<Orders>(
      filters,
      [&](Index t) { return &plane(std::clamp<Index>(y + t - radius, 0, plane.rows() - 1), 0); },
      width, middles);
  const auto across = [&]<int Order>() {
    if constexpr (Order < Orders) {
      float *const middle = middles[Order], *targets[3];
      std::fill_n(middle - radius, radius, middle[0]);
      std::fill_n(middle + width, radius, middle[width - 1]);
      for (int k = 0; k < 3; ++k) targets[k] = out + kResponseOf[Order][k] * plane.cols();
      correlate<Orders - Order>(
          filters, [&](Index t) { return middle + t - radius; }, width, targets);
    }
  };
  across.template operator()<0>(), across.template operator()<1>(), across.template operator()<2>();
}

// Each column is a point's responses.
void compress(Matrix<float>& responses, Index each, const Compression& units) {
  using Row = Eigen::Array<float, 1, Eigen::Dynamic>;
  const auto is_derivative = [&](Index k) { return k % each >= 1 && k % each <= kDerivatives; };
  Row gains = Row::Zero(responses.cols());
  for (Index k = 0; k < responses.rows(); ++k) {
    if (is_derivative(k)) gains += responses.row(k).array().square();
  }
  gains = gains.unaryExpr(kRoot);
  gains = (gains / units.contrast).log1p() / gains.max(1e-3f);
  for (Index k = 0; k < responses.rows(); ++k) {
    if (is_derivative(k)) {
      responses.row(k).array() *= gains;
    } else {
      responses.row(k) *= 1 / units.tone;
    }
  }
}

}  // namespace

Matrix<float> filter_bank(const ImageView& image, std::span<const double> scales, int step,
                          bool with_colour, std::optional<Compression> compression) {
  require(step > 0 && std::ranges::all_of(scales, [](double s) { return s >= 0.5 && s <= 256; }),
          "the step must be positive, and each scale from 0.5 to 256");
  const Index first = step / 2, width = image.width, each = with_colour ? 8 : 6;
  const Index rows = divide_up(image.height - first, step),
              columns = divide_up(width - first, step), padded = round_up(width, kLanes);
  Matrix<float> responses(rows * columns, each * std::ssize(scales));
  if (responses.size() == 0) return responses;
  std::vector<Matrix<float>> planes, filters;
  for (const Colour colour : {Colour::grey, Colour::red_green, Colour::yellow_blue}) {
    Matrix<float>& plane = planes.emplace_back(Matrix<float>::Zero(image.height, padded));
    for (Index y = 0; y < image.height; ++y) image.read(y, colour, &plane(y, 0));
    if (!with_colour) break;
  }
  for (const double scale : scales) filters.push_back(gaussian_filters(scale));
  const Index widest = 2 * Index(std::ceil(3 * std::ranges::max(scales)));

  parallel_chunks(rows, chunk_for(16 * width), [&](Index begin, Index end) {
    Matrix<float> down = Matrix<float>::Zero(3, padded + widest), all(each, padded);
    Matrix<float> sampled = Matrix<float>::Zero(responses.cols(), round_up(columns, kLanes));
    for (Index r = begin; r < end; ++r) {
      for (Index s = 0, y = first + r * step; s < std::ssize(filters); ++s) {
        respond<3>(planes[0], width, y, filters[s], down, all.data());
        for (Index p = 1; p < std::ssize(planes); ++p) {
          respond<1>(planes[p], width, y, filters[s], down, &all(kDerivatives + p, 0));
        }
        for (Index k = 0; k < each; ++k) {
          for (Index c = 0; c < columns; ++c) sampled(s * each + k, c) = all(k, first + c * step);
        }
      }
      if (compression) compress(sampled, each, *compression);
      responses.middleRows(r * columns, columns) = sampled.leftCols(columns).transpose();
    }
  });
  return responses;
}

}  // namespace sightkit
