// NumPy arrays as the core's views, and calls that release the GIL.
//
// Arguments are never converted: the Python layer passes the right type, and anything else is a
// TypeError. Results are handed to NumPy without a copy.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <optional>

#include "sightkit/features/image.h"
#include "sightkit/parallel/pool.h"

namespace sightkit::bindings {

namespace py = pybind11;
using namespace py::literals;

// The array behind `source`, if it holds aligned values of T in C order.
template <class T>
std::optional<py::array> plain_array(py::handle source, int dimensions) {
  if (!py::array_t<T, py::array::c_style>::check_(source)) return std::nullopt;
  auto array = py::reinterpret_borrow<py::array>(source);
  const bool is_aligned = reinterpret_cast<std::uintptr_t>(array.data()) % alignof(T) == 0;
  return array.ndim() == dimensions && is_aligned ? std::optional(array) : std::nullopt;
}

// Releases the GIL while it lives. On the main thread, Ctrl-C cancels the work.
class WithoutGil {
 public:
  WithoutGil();

 private:
  Interruptible interruptible_;
  py::gil_scoped_release release_;
};

template <class Function>
auto without_gil(Function function) {
  const WithoutGil guard;
  return function();
}

// Work on few values is over before another thread could wake and make use of the GIL.
template <class Function>
auto without_gil_for(const Rows& rows, Function function) {
  constexpr Index kFewValues = 1 << 12;
  return rows.count() * rows.width() <= kFewValues ? function() : without_gil(function);
}

template <class Plain>
py::array to_numpy(Plain values) {
  auto* owned = new Plain(std::move(values));
  const py::capsule owner(owned, [](void* pointer) { delete static_cast<Plain*>(pointer); });
  std::vector<Index> shape{owned->rows()};
  if (!Plain::IsVectorAtCompileTime) shape.push_back(owned->cols());
  return py::array_t<typename Plain::Scalar>(shape, owned->data(), owner);
}

template <class T>
py::array to_numpy(const std::vector<T>& values) {
  return py::array_t<T>(values.size(), values.data());
}

// A function of the core that returns an Eigen array, as one that releases the GIL and returns
// NumPy's.
template <class Result, class... Arguments>
auto as_numpy(Result (*function)(Arguments...)) {
  return [function](Arguments... arguments) {
    return to_numpy(without_gil([&] { return function(arguments...); }));
  };
}

// A new matrix of float32 or float64 from NumPy's allocator, filled by fill(pointer).
template <class Fill>
py::array real_matrix(Index rows, Index columns, bool precise, Fill fill) {
  const auto make = [&]<class Real>(Real) -> py::array {
    py::array_t<Real> result({rows, columns});
    without_gil([&, out = result.mutable_data()] { fill(out); });
    return result;
  };
  return precise ? make(double{}) : make(float{});
}

void bind_threads(py::module_& module);
void bind_distance(py::module_& module);
void bind_cluster(py::module_& module);
void bind_svm(py::module_& module);
void bind_features(py::module_& module);
void bind_encode(py::module_& module);
void bind_segment(py::module_& module);
void bind_parts(py::module_& module);
void bind_structures(py::module_& module);
void bind_retrieve(py::module_& module);

}  // namespace sightkit::bindings

namespace pybind11::detail {

template <>
struct type_caster<sightkit::Rows> {
  PYBIND11_TYPE_CASTER(sightkit::Rows, const_name("Rows"));

  bool load(handle source, bool) {
    return load_as<float>(source) || load_as<std::uint8_t>(source) || load_as<double>(source);
  }

  template <class T>
  bool load_as(handle source) {
    const auto array = sightkit::bindings::plain_array<T>(source, 2);
    if (array) value = {static_cast<const T*>(array->data()), array->shape(0), array->shape(1)};
    return array.has_value();
  }
};

template <class T>
struct type_caster<std::span<const T>> {
  PYBIND11_TYPE_CASTER(std::span<const T>, const_name("Vector"));

  bool load(handle source, bool) {
    if (source.is_none()) return true;  // It stands for an empty one.
    const auto array = sightkit::bindings::plain_array<T>(source, 1);
    if (array) value = {static_cast<const T*>(array->data()), std::size_t(array->size())};
    return array.has_value();
  }
};

template <class T>
struct type_caster<sightkit::MatrixView<T>> {
  static constexpr auto name = const_name("Matrix");
  template <class>
  using cast_op_type = const sightkit::MatrixView<T>&;

  bool load(handle source, bool) {
    const auto array = sightkit::bindings::plain_array<T>(source, 2);
    if (array) view.emplace(static_cast<const T*>(array->data()), array->shape(0), array->shape(1));
    return array.has_value();
  }
  operator const sightkit::MatrixView<T>&() { return *view; }

  std::optional<sightkit::MatrixView<T>> view;
};

template <>
struct type_caster<sightkit::ImageView> {
  PYBIND11_TYPE_CASTER(sightkit::ImageView, const_name("Image"));

  bool load(handle source, bool) {
    auto array = sightkit::bindings::plain_array<std::uint8_t>(source, 2);
    if (!array) array = sightkit::bindings::plain_array<std::uint8_t>(source, 3);
    if (!array || (array->ndim() == 3 && array->shape(2) != 3)) return false;
    value = {static_cast<const std::uint8_t*>(array->data()), array->shape(0), array->shape(1),
             array->ndim() == 2 ? 1 : 3};
    return true;
  }
};

}  // namespace pybind11::detail
