#include "bindings/arrays.h"
#include "sightkit/cluster/lloyd.h"
#include "sightkit/cluster/seeding.h"

namespace sightkit::bindings {

void bind_cluster(py::module_& module) {
  module.def("seed_centres", [](const Rows& data, std::span<const double> weights, Index count,
                                std::uint64_t seed) {
    return to_numpy(without_gil([&] { return seed_centres(data, weights, count, seed); }));
  });

  module.def("lloyd", [](const Rows& data, std::span<const double> weights, const Rows& centres,
                         int max_rounds, double tolerance) {
    Clustering result = without_gil(
        [&] { return lloyd(data, weights, centres.to_matrix<double>(), max_rounds, tolerance); });
    return py::make_tuple(to_numpy(std::move(result.centres)), to_numpy(std::move(result.labels)),
                          to_numpy(result.inertia));
  });
}

}  // namespace sightkit::bindings
