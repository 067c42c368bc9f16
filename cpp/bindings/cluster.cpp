#include "bindings/arrays.h"
#include "sightkit/cluster/lloyd.h"
#include "sightkit/cluster/mixture.h"
#include "sightkit/cluster/seeding.h"

namespace sightkit::bindings {

void bind_cluster(py::module_& module) {
  py::class_<Mixture>(module, "Mixture", py::module_local())
      .def(py::init([](std::span<const double> weights, const Rows& means, const Rows& variances) {
        return Mixture{as_array(weights.data(), std::ssize(weights)), means.to_matrix<double>(),
                       variances.to_matrix<double>()};
      }));
  module.def("mixture_moments", [](const Mixture& mixture, const Rows& data, bool precise) {
    MixtureMoments result = without_gil([&] { return mixture_moments(mixture, data, precise); });
    return py::make_tuple(to_numpy(std::move(result.moments)), result.log_likelihood);
  });
  module.def(
      "labelled_moments", [](const Rows& means, const Rows& data, std::span<const Index> labels) {
        return to_numpy(
            without_gil([&] { return labelled_moments(means.to_matrix<double>(), data, labels); }));
      });
  module.def("mixture_predict",
             [](const Mixture& mixture, const Rows& data, bool precise, bool wants_posteriors) {
               Array<double> logs(data.count());
               Array<Index> labels(data.count());
               Matrix<double> posteriors(wants_posteriors ? data.count() : 0, mixture.means.rows());
               without_gil([&] {
                 mixture_predict(mixture, data, precise, logs.data(), labels.data(),
                                 wants_posteriors ? posteriors.data() : nullptr);
               });
               return py::make_tuple(to_numpy(std::move(logs)), to_numpy(std::move(labels)),
                                     to_numpy(std::move(posteriors)));
             });

  module.def("seed_centres", as_numpy(seed_centres));
  module.def("lloyd", [](const Rows& data, std::span<const double> weights, const Rows& centres,
                         int max_rounds, double tolerance) {
    Clustering result = without_gil(
        [&] { return lloyd(data, weights, centres.to_matrix<double>(), max_rounds, tolerance); });
    return py::make_tuple(to_numpy(std::move(result.centres)), to_numpy(std::move(result.labels)),
                          to_numpy(result.inertia));
  });
}

}  // namespace sightkit::bindings
