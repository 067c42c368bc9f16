#include "bindings/arrays.h"
#include "sightkit/encode/word_counts.h"
#include "sightkit/features/dense_sift.h"

namespace sightkit::bindings {

void bind_features(py::module_& module) {
  module.def("dense_sift", [](const ImageView& image, int step, std::vector<int> bin_sizes,
                              bool root, float min_contrast) {
    LocalFeatures features =
        without_gil([&] { return dense_sift(image, {step, bin_sizes, root, min_contrast}); });
    return py::make_tuple(to_numpy(std::move(features.descriptors)),
                          to_numpy(std::move(features.xy)));
  });

  module.def("count_words", [](const SearchIndex& vocabulary, const Rows& descriptors,
                               const MatrixView<float>& xy, int levels, float width, float height) {
    return to_numpy(without_gil(
        [&] { return count_words(vocabulary, descriptors, xy, {levels, width, height}); }));
  });
}

}  // namespace sightkit::bindings
