#include "bindings/arrays.h"
#include "sightkit/segment/confusion.h"
#include "sightkit/segment/snap.h"
#include "sightkit/segment/summary.h"

namespace sightkit::bindings {

void bind_segment(py::module_& module) {
  module.def("count_confusion", as_numpy(count_confusion));
  module.def("snap_regions", as_numpy(snap_regions));
  module.def("summarize_regions", [](const ImageView& image,
                                     const MatrixView<std::int32_t>& regions, Index count) {
    RegionSummary summary = without_gil([&] { return summarize_regions(image, regions, count); });
    return py::make_tuple(to_numpy(std::move(summary.sums)), to_numpy(std::move(summary.borders)));
  });
}

}  // namespace sightkit::bindings
