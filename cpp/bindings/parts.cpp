#include "bindings/arrays.h"
#include "sightkit/parts/scanner.h"
#include "sightkit/parts/suppression.h"

namespace sightkit::bindings {
namespace {

py::tuple placements_tuple(Placements found) {
  return py::make_tuple(to_numpy(std::move(found.scores)), to_numpy(std::move(found.places)),
                        to_numpy(std::move(found.boxes)), to_numpy(std::move(found.moves)));
}

void bind_pyramid(py::module_& module) {
  module.def("mirrored_channel", [](std::uint8_t channel) { return mirrored_channel(channel); });
  py::class_<Pyramid>(module, "Pyramid", py::module_local())
      .def(py::init([](const ImageView& image, double first_cell, int per_octave, int pad_x,
                       int pad_y, std::vector<int> levels) {
        const WithoutGil guard;
        return new Pyramid(image, {first_cell, per_octave, pad_x, pad_y, std::move(levels)});
      }))
      .def("cells", [](const Pyramid& pyramid, Index k) {
        const Level* level = pyramid.level(k);
        require(level, "the pyramid lacks that level");
        py::array_t<std::int8_t> cells({level->rows, level->columns, Index{kChannels}});
        level->copy(0, 0, level->columns, level->rows, false, cells.mutable_data());
        return cells;
      });
}

void bind_scanner(py::module_& module) {
  py::class_<Template>(module, "Template", py::module_local())
      .def(py::init<const MatrixView<Index>&, const MatrixView<Index>&, std::span<const float>,
                    const MatrixView<double>&, std::span<const double>, Index,
                    std::array<double, 2>, Index, bool>());
  py::class_<Scanner>(module, "Scanner", py::module_local())
      .def(py::init<std::vector<Template>>())
      .def("search",
           [](const Scanner& scanner, const Pyramid& pyramid, std::span<const double> thresholds,
              Index limit) {
             return placements_tuple(
                 without_gil([&] { return scanner.search(pyramid, thresholds, limit); }));
           })
      .def("search",
           [](const Scanner& scanner, const Pyramid& pyramid, std::span<const double> thresholds,
              Index limit, const MatrixView<double>& boxes, std::span<const Index> types,
              double least, double pull) {
             const Targets targets{boxes, types, least, pull};
             return placements_tuple(
                 without_gil([&] { return scanner.search(pyramid, thresholds, limit, &targets); }));
           })
      .def("describe",
           [](const Scanner& scanner, const Pyramid& pyramid, const MatrixView<Index>& places) {
             return to_numpy(without_gil([&] { return scanner.describe(pyramid, places); }));
           });
}

}  // namespace

void bind_parts(py::module_& module) {
  bind_pyramid(module);
  bind_scanner(module);
  module.def("suppress", as_numpy(suppress));
}

}  // namespace sightkit::bindings
