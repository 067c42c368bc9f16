#include <atomic>

#include "bindings/arrays.h"

// threadpoolctl finds the pool by these two symbols.
extern "C" PYBIND11_EXPORT int sightkit_get_num_threads() { return sightkit::num_threads(); }
extern "C" PYBIND11_EXPORT void sightkit_set_num_threads(int count) {
  sightkit::set_num_threads(count);
}

namespace sightkit::bindings {
namespace {

// Python runs signal handlers on its main thread only. Other threads watch one of these instead.
struct Cancellation {
  std::shared_ptr<std::atomic<bool>> flag = std::make_shared<std::atomic<bool>>(false);
};

thread_local std::shared_ptr<std::atomic<bool>> watched;

void raise_if_cancelled() {
  if (watched && *watched) throw std::runtime_error("the work was cancelled");
}

void raise_if_interrupted() {
  if (watched) return raise_if_cancelled();
  const py::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

}  // namespace

WithoutGil::WithoutGil() : interruptible_(raise_if_interrupted) { raise_if_cancelled(); }

void bind_threads(py::module_& module) {
  module.attr("MOST_THREADS") = kMostThreads;
  module.def("set_num_threads", set_num_threads);
  module.def("num_threads", num_threads);
  module.def("limit_this_thread", limit_this_thread);
  py::class_<Cancellation>(module, "Cancellation", py::module_local())
      .def(py::init<>())
      .def("watch", [](const Cancellation& self) { watched = self.flag; })
      .def("cancel", [](const Cancellation& self) { *self.flag = true; })
      .def("is_cancelled", [](const Cancellation& self) { return self.flag->load(); });
  module.def("build_info", [] {
    return py::dict("compiler"_a = SIGHTKIT_COMPILER, "eigen"_a = SIGHTKIT_EIGEN_VERSION);
  });
}

}  // namespace sightkit::bindings
