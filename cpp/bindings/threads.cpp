#include "bindings/arrays.h"

// threadpoolctl finds the pool by these two symbols.
extern "C" PYBIND11_EXPORT int sightkit_get_num_threads() { return sightkit::num_threads(); }
extern "C" PYBIND11_EXPORT void sightkit_set_num_threads(int count) {
  sightkit::set_num_threads(count);
}

namespace sightkit::bindings {
namespace {

// Python runs signal handlers on its main thread only; elsewhere this finds nothing.
void raise_pending_signals() {
  const py::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

}  // namespace

WithoutGil::WithoutGil() : interruptible_(raise_pending_signals) {}

void bind_threads(py::module_& module) {
  module.attr("MOST_THREADS") = kMostThreads;
  module.def("set_num_threads", set_num_threads);
  module.def("num_threads", num_threads);
  module.def("limit_this_thread", limit_this_thread);
  module.def("build_info", [] {
    return py::dict("compiler"_a = SIGHTKIT_COMPILER, "eigen"_a = SIGHTKIT_EIGEN_VERSION);
  });
}

}  // namespace sightkit::bindings
