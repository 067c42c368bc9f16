#include "bindings/arrays.h"
#include "sightkit/features/colour_histogram.h"
#include "sightkit/features/dense_sift.h"
#include "sightkit/features/deskew.h"
#include "sightkit/features/filter_bank.h"
#include "sightkit/features/hog.h"
#include "sightkit/features/lbp.h"
#include "sightkit/features/patches.h"
#include "sightkit/features/resize.h"
#include "sightkit/match/correlation.h"

namespace sightkit::bindings {
namespace {

template <auto Function, class... Arguments>
py::array grid_of(const ImageView& image, Arguments... arguments) {
  CellGrid grid = without_gil([&] { return Function(image, arguments...); });
  const std::vector<Index> shape{grid.rows, grid.columns, grid.values.cols()};
  return to_numpy(std::move(grid.values)).reshape(shape);
}

using Images = std::vector<ImageView>;

// A row for each image, with all the values of its result.
template <auto Function, class... Arguments>
py::array rows_of(const Images& images, Arguments... arguments) {
  return to_numpy(without_gil([&] {
    const auto describe = [&](Index i) {
      if constexpr (std::is_same_v<decltype(Function(images[i], arguments...)), CellGrid>) {
        return Function(images[i], arguments...).values;
      } else {
        return Function(images[i], arguments...);
      }
    };
    Matrix<typename decltype(describe(0))::Scalar> rows;
    for (Index i = 0; i < std::ssize(images); ++i) {
      const auto values = describe(i);
      if (i == 0) rows.resize(std::ssize(images), values.size());
      require(values.size() == rows.cols(), "the images give different numbers of values");
      std::copy_n(values.data(), values.size(), rows.data() + i * values.size());
    }
    return rows;
  }));
}

void bind_lbp(py::module_& module) {
  py::enum_<LbpMethod>(module, "LbpMethod", py::module_local())
      .value("default", LbpMethod::plain)
      .value("uniform", LbpMethod::uniform)
      .value("nri_uniform", LbpMethod::nri_uniform);
  py::class_<LbpOptions>(module, "LbpOptions", py::module_local())
      .def(py::init<int, double, LbpMethod>());
  module.def("lbp_codes", as_numpy(lbp_codes));
  module.def("lbp_histograms", rows_of<lbp_histograms, LbpOptions, int>);
}

}  // namespace

void bind_features(py::module_& module) {
  py::enum_<Colour>(module, "Colour", py::module_local())
      .value("grey", Colour::grey)
      .value("red_green", Colour::red_green)
      .value("yellow_blue", Colour::yellow_blue);
  module.def("dense_sift", [](const ImageView& image, int step, std::vector<int> bin_sizes,
                              bool root, float min_contrast, Colour colour) {
    LocalFeatures features = without_gil(
        [&] { return dense_sift(image, {step, bin_sizes, root, min_contrast, colour}); });
    return py::make_tuple(to_numpy(std::move(features.descriptors)),
                          to_numpy(std::move(features.xy)));
  });
  module.def("hog_blocks", grid_of<hog_blocks, int, int, int>);
  module.def("hog_cells", grid_of<hog_cells, int, int>);
  module.def("hog_pyramid", rows_of<hog_pyramid, int, int, int>);
  module.def("hog_blocks_of_all", rows_of<hog_blocks, int, int, int>);
  module.def("hog_cells_of_all", rows_of<hog_cells, int, int>);
  module.def("colour_histograms", rows_of<colour_histograms, int, int>);
  module.def("extract_patches", as_numpy(extract_patches));
  py::class_<Compression>(module, "Compression", py::module_local()).def(py::init<float, float>());
  module.def("filter_bank", as_numpy(filter_bank));
  module.def("deskew", rows_of<deskew>);
  module.def("resize", rows_of<resize, int, int, int>);
  module.def("match_template", [](const ImageView& image, const ImageView& pattern) {
    check_fit(image, pattern);
    py::array_t<float> scores({image.height - pattern.height + 1, image.width - pattern.width + 1});
    without_gil([&, out = scores.mutable_data()] { match_template(image, pattern, out); });
    return scores;
  });
  bind_lbp(module);
}

}  // namespace sightkit::bindings
