#include "sightkit/features/deskew.h"

#include <cmath>
#include <vector>

namespace sightkit {
namespace {

constexpr double kSteepestShear = 1;

float border_median(const Matrix<float>& plane) {
  std::vector<float> border;
  for (Index x = 0; x < plane.cols(); ++x)
    border.insert(border.end(), {plane(0, x), plane(plane.rows() - 1, x)});
  for (Index y = 0; y < plane.rows(); ++y)
    border.insert(border.end(), {plane(y, 0), plane(y, plane.cols() - 1)});
  std::ranges::nth_element(border, border.begin() + std::ssize(border) / 2);
  return border[border.size() / 2];
}

}  // namespace

Matrix<std::uint8_t> deskew(const ImageView& image) {
  const Index height = image.height, width = image.width;
  require(height > 0 && width > 0, "the image is empty");
  const Matrix<float> grey = image.plane(Colour::grey);
  const float paper = border_median(grey);
  const double middle_x = double(width - 1) / 2, middle_y = double(height - 1) / 2;
  const Array<float> xs = Array<float>::LinSpaced(width, float(-middle_x), float(middle_x));
  double mass = 1e-9, x = 0, y = 0, xy = 0, yy = 0;
  for (Index r = 0; r < height; ++r) {
    const auto ink = (as_array(&grey(r, 0), width) - paper).abs();
    const double sum = ink.sum(), moment = (ink * xs).sum(), at = double(r) - middle_y;
    mass += sum, x += moment, y += at * sum, xy += at * moment, yy += at * at * sum;
  }
  x /= mass, y /= mass;
  const double shear =
      std::clamp((xy / mass - x * y) / (yy / mass - y * y + 1e-6), -kSteepestShear, kSteepestShear);

  Matrix<std::uint8_t> result(height, width * image.channels);
  for (int channel = 0; channel < image.channels; ++channel) {
    const Matrix<float> plane =
        image.channels == 1 ? grey : image.plane(Colour(int(Colour::red) + channel));
    const float outside = image.channels == 1 ? paper : border_median(plane);
    const auto at = [&](Index r, Index c) {
      return r >= 0 && r < height && c >= 0 && c < width ? plane(r, c) : outside;
    };
    for (Index r = 0; r < height; ++r) {
      const double from_y = double(r) + y, shift = x + shear * (double(r) - middle_y);
      const Index top = Index(std::floor(from_y)), left = Index(std::floor(shift));
      const float down = float(from_y - double(top)), right = float(shift - double(left));
      const auto column = [&](Index c) {
        return (1 - down) * at(top, left + c) + down * at(top + 1, left + c);
      };
      float before = column(0);
      for (Index c = 0; c < width; ++c) {
        const float after = column(c + 1);
        result(r, c * image.channels + channel) =
            std::uint8_t(before + right * (after - before) + 0.5f);
        before = after;
      }
    }
  }
  return result;
}

}  // namespace sightkit
