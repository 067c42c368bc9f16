#include "bindings/arrays.h"
#include "sightkit/encode/encoder.h"
#include "sightkit/encode/roots.h"

namespace sightkit::bindings {

void bind_encode(py::module_& module) {
  py::enum_<Coding>(module, "Coding", py::module_local())
      .value("nearest", Coding::nearest)
      .value("soft", Coding::soft)
      .value("llc", Coding::llc)
      .value("posteriors", Coding::posteriors);
  py::class_<Projection>(module, "Projection", py::module_local())
      .def(py::init<const MatrixView<std::int8_t>&, std::span<const float>,
                    std::span<const float>>());
  py::class_<Encoder>(module, "Encoder", py::module_local())
      .def(py::init([](const Mixture& centres, std::optional<Projection> projection, Coding coding,
                       int order, int neighbors, double spread, double position_scale) {
        const WithoutGil guard;
        return new Encoder(centres, std::move(projection),
                           {coding, order, neighbors, spread, position_scale});
      }))
      .def("encode",
           [](const Encoder& encoder, const Rows& descriptors, const MatrixView<float>& xy,
              int levels, float width, float height) {
             return to_numpy(without_gil_for(descriptors, [&] {
               return encoder.encode(descriptors, xy, levels, width, height);
             }));
           })
      .def("pool", [](const Encoder& encoder, const Rows& descriptors, const MatrixView<float>& xy,
                      std::span<const Index> cell_of, Index cells, float width, float height) {
        return to_numpy(without_gil(
            [&] { return encoder.pool(descriptors, xy, cell_of, cells, width, height); }));
      });
  module.def("rooted_moments", as_numpy(rooted_moments));
}

}  // namespace sightkit::bindings
