#include "bindings/arrays.h"
#include "sightkit/distance/index.h"
#include "sightkit/distance/matrix.h"
#include "sightkit/distance/range.h"

namespace sightkit::bindings {
namespace {

using Marks = std::span<const std::uint8_t>;
using Ids = std::span<const Index>;

py::tuple to_tuple(NeighborTable table) {
  return py::make_tuple(to_numpy(std::move(table.distances)), to_numpy(std::move(table.ids)));
}

void bind_metric(py::module_& module) {
  py::enum_<MetricKind>(module, "MetricKind", py::module_local())
      .value("euclidean", MetricKind::euclidean)
      .value("manhattan", MetricKind::manhattan)
      .value("chebyshev", MetricKind::chebyshev)
      .value("minkowski", MetricKind::minkowski)
      .value("cosine", MetricKind::cosine)
      .value("inner_product", MetricKind::inner_product)
      .value("chi2", MetricKind::chi2)
      .value("intersection", MetricKind::intersection)
      .value("hellinger", MetricKind::hellinger)
      .value("hamming_bits", MetricKind::hamming_bits);
  py::class_<Metric>(module, "Metric", py::module_local())
      .def(py::init<>())
      .def(py::init<MetricKind, double>());

  module.def("distance_matrix", [](Metric metric, const Rows& x, const Rows& y, bool precise) {
    return real_matrix(x.count(), y.count(), precise,
                       [&](auto* out) { distance_matrix(metric, x, y, out); });
  });
}

void bind_index(py::module_& module) {
  py::class_<SearchIndex>(module, "SearchIndex", py::module_local())
      .def(py::init([](const Rows& base, bool for_bytes, Metric metric, Ids cells) {
             const WithoutGil guard;
             return new SearchIndex(base, metric, for_bytes ? Element::uint8 : Element::float32,
                                    cells);
           }),
           py::keep_alive<1, 2>(), "base"_a, "for_bytes"_a, "metric"_a = Metric{},
           "cells"_a = py::none())
      // A constructor, since pybind11 crashes on a wrong argument if a result keeps one alive.
      .def(py::init([](const SearchIndex& earlier, const Rows& base, Ids cells) {
             const WithoutGil guard;
             return new SearchIndex(earlier.extended(base, cells));
           }),
           py::keep_alive<1, 3>())
      .def("nearest",
           [](const SearchIndex& index, const Rows& queries) {
             Array<Index> ids(queries.count());
             without_gil([&] { index.nearest(queries, ids.data()); });
             return to_numpy(std::move(ids));
           })
      .def(
          "top_k",
          [](const SearchIndex& index, const Rows& queries, Index k, Marks removed, Ids cells) {
            return to_tuple(without_gil([&] { return index.top_k(queries, k, {removed, cells}); }));
          })
      .def("within", [](const SearchIndex& index, const Rows& queries, double radius,
                        Marks removed) {
        NeighborLists lists =
            without_gil([&] { return index.within(queries, radius, {removed, {}}); });
        return py::make_tuple(to_numpy(std::move(lists.distances)), to_numpy(std::move(lists.ids)),
                              to_numpy(std::move(lists.starts)));
      });

  module.def("rerank", [](const Rows& base, Metric metric, const Rows& queries,
                          const MatrixView<Index>& candidates, Index k) {
    return to_tuple(without_gil([&] { return rerank(base, metric, queries, candidates, k); }));
  });
}

}  // namespace

void bind_distance(py::module_& module) {
  module.attr("SAFE_IN_FLOAT32") = kSafeInFloat32;
  module.def("value_range", [](const Rows& rows) {
    const auto [low, high] = without_gil_for(rows, [&] { return value_range(rows); });
    return std::pair(low, high);
  });
  module.def("variance",
             [](const Rows& rows) { return without_gil([&] { return variance(rows); }); });
  bind_metric(module);
  bind_index(module);
}

}  // namespace sightkit::bindings
