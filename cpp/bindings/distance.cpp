#include "bindings/arrays.h"
#include "sightkit/distance/index.h"
#include "sightkit/distance/range.h"

namespace sightkit::bindings {

void bind_distance(py::module_& module) {
  module.def("value_range", [](const Rows& rows) {
    const auto [low, high] = without_gil([&] { return value_range(rows); });
    return std::pair(low, high);
  });

  py::class_<SearchIndex>(module, "SearchIndex", py::module_local())
      .def(py::init([](const Rows& base, bool for_bytes) {
             const WithoutGil guard;
             return new SearchIndex(base, {}, for_bytes ? Element::uint8 : Element::float32);
           }),
           py::keep_alive<1, 2>())
      .def("nearest", [](const SearchIndex& index, const Rows& queries) {
        Array<Index> ids(queries.count());
        without_gil([&] { index.nearest(queries, ids.data()); });
        return to_numpy(std::move(ids));
      });
}

}  // namespace sightkit::bindings
