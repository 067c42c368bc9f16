#include "bindings/arrays.h"
#include "sightkit/svm/linear.h"
#include "sightkit/svm/predictor.h"
#include "sightkit/svm/trainer.h"
#include "sightkit/svm/voting.h"

namespace sightkit::bindings {
namespace {

void bind_kernel(py::module_& module) {
  py::enum_<KernelKind>(module, "KernelKind", py::module_local())
      .value("linear", KernelKind::linear)
      .value("poly", KernelKind::poly)
      .value("sigmoid", KernelKind::sigmoid)
      .value("rbf", KernelKind::rbf)
      .value("laplacian", KernelKind::laplacian)
      .value("chi2", KernelKind::chi2)
      .value("additive_chi2", KernelKind::additive_chi2)
      .value("intersection", KernelKind::intersection)
      .value("hellinger", KernelKind::hellinger)
      .value("precomputed", KernelKind::precomputed);
  py::class_<Kernel>(module, "Kernel", py::module_local())
      .def(py::init<KernelKind, double, double, int>());

  module.def("kernel_matrix", [](const Kernel& kernel, const Rows& x, const Rows& y, bool precise) {
    return real_matrix(x.count(), y.count(), precise,
                       [&](auto* out) { fill_matrix(kernel.formula(), x, y, out); });
  });
}

void bind_trainer(py::module_& module) {
  py::class_<SvmTrainer>(module, "SvmTrainer", py::module_local())
      .def(py::init([](const Rows& data, const Kernel& kernel, std::span<const Index> labels,
                       Index classes, bool against_rest, bool precise, Index cache_bytes) {
             require(std::ssize(labels) == data.count(), "there must be one label for each row");
             const WithoutGil guard;
             return new SvmTrainer(KernelMatrix::make(data, kernel, precise, cache_bytes), labels,
                                   {classes, against_rest});
           }),
           py::keep_alive<1, 2>())
      .def("evaluations", [](const SvmTrainer& trainer) { return trainer.evaluations(); })
      .def("solve",
           [](SvmTrainer& trainer, std::span<const double> costs, const MatrixView<double>& start,
              double tolerance, Index max_steps, bool shrinking) {
             SvmSolution result = without_gil(
                 [&] { return trainer.solve(costs, start, {tolerance, max_steps, shrinking}); });
             return py::make_tuple(to_numpy(std::move(result.coefficients)),
                                   to_numpy(std::move(result.intercepts)),
                                   to_numpy(std::move(result.squared_norms)),
                                   to_numpy(std::move(result.steps)), int(result.status));
           });
}

void bind_predictor(py::module_& module) {
  py::class_<SvmPredictor>(module, "SvmPredictor", py::module_local())
      .def(py::init([](const Kernel& kernel, const Rows& vectors, std::span<const Index> counts,
                       const MatrixView<double>& coefficients, std::span<const double> intercepts,
                       bool against_rest, bool for_bytes, bool precise) {
        const WithoutGil guard;
        return new SvmPredictor(kernel, vectors, counts, coefficients, intercepts, against_rest,
                                for_bytes ? Element::uint8 : Element::float32, precise);
      }))
      .def("decide", [](const SvmPredictor& predictor, const Rows& queries) {
        return to_numpy(without_gil([&] { return predictor.decide(queries); }));
      });
}

void bind_linear(py::module_& module) {
  using Places = std::span<const std::int32_t>;
  using Ids = std::span<const Index>;
  using Doubles = std::span<const double>;
  py::class_<LinearTrainer>(module, "LinearTrainer", py::module_local())
      .def(py::init([](const Rows& rows, double bias, bool use_gram) {
             const WithoutGil guard;
             return new LinearTrainer(rows, bias, use_gram);
           }),
           py::keep_alive<1, 2>())
      .def(py::init<const MatrixView<std::int8_t>&, double>(), py::keep_alive<1, 2>())
      .def(py::init([](Doubles values, Places places, Ids starts, Index columns, double bias) {
             return new LinearTrainer({values, places, starts, columns}, bias);
           }),
           py::keep_alive<1, 2>(), py::keep_alive<1, 3>(), py::keep_alive<1, 4>())
      .def(py::init([](Doubles values, Places places, Ids starts, Index columns,
                       const MatrixView<std::int8_t>& blocks, Ids sizes,
                       const MatrixView<Index>& block_places, double bias) {
             return new LinearTrainer({values, places, starts, columns}, blocks, sizes,
                                      block_places, bias);
           }),
           py::keep_alive<1, 2>(), py::keep_alive<1, 3>(), py::keep_alive<1, 4>(),
           py::keep_alive<1, 6>(), py::keep_alive<1, 7>(), py::keep_alive<1, 8>())
      .def("scores",
           [](const LinearTrainer& trainer, Doubles weights) {
             return to_numpy(without_gil([&] { return trainer.scores(weights); }));
           })
      .def("combine",
           [](const LinearTrainer& trainer, Doubles factors) {
             return to_numpy(without_gil([&] { return trainer.combine(factors); }));
           })
      .def("solve", [](const LinearTrainer& trainer, const MatrixView<std::int8_t>& signs,
                       Doubles costs, Doubles positive_factors, const MatrixView<double>& start,
                       bool squared_loss, bool by_newton, double tolerance, Index max_rounds,
                       std::uint64_t seed, std::span<const Index> groups, Doubles lower_bounds,
                       bool scores_suffice) {
        LinearSolution result = without_gil([&] {
          return trainer.solve(signs, costs, positive_factors, start,
                               {squared_loss, by_newton, tolerance, max_rounds, seed, groups,
                                lower_bounds, scores_suffice});
        });
        return py::make_tuple(to_numpy(std::move(result.weights)),
                              to_numpy(std::move(result.duals)), to_numpy(std::move(result.rounds)),
                              result.converged, to_numpy(std::move(result.scores)));
      });
}

void bind_voting(py::module_& module) {
  module.def("class_scores", [](Index classes, bool against_rest,
                                const MatrixView<double>& decisions) {
    return to_numpy(without_gil([&] { return class_scores({classes, against_rest}, decisions); }));
  });
  module.def("class_probabilities", [](Index classes, bool against_rest,
                                       const MatrixView<double>& decisions, double sharpness) {
    return to_numpy(without_gil(
        [&] { return class_probabilities({classes, against_rest}, decisions, sharpness); }));
  });
}

}  // namespace

void bind_svm(py::module_& module) {
  bind_kernel(module);
  bind_trainer(module);
  bind_predictor(module);
  bind_linear(module);
  bind_voting(module);
}

}  // namespace sightkit::bindings
