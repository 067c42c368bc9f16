// Compiled once, and linked into the module of every instruction set.
#include "bindings/arrays.h"

PYBIND11_MODULE(_sightkit_core, module) {
  using namespace sightkit::bindings;
  bind_threads(module);
  bind_distance(module);
  bind_cluster(module);
  bind_svm(module);
  bind_features(module);
  bind_encode(module);
  bind_parts(module);
  bind_structures(module);
  bind_retrieve(module);
  bind_segment(module);
}
