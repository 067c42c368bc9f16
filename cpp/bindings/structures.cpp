#include "bindings/arrays.h"
#include "sightkit/parts/apart.h"
#include "sightkit/parts/distance_transform.h"

namespace sightkit::bindings {
namespace {

template <class Real>
using Stack = py::array_t<Real, py::array::c_style>;

// The first map of an array that ends in rows and columns, and how many there are.
template <class Real>
std::pair<ScoreMap<const Real>, Index> maps_in(const Stack<Real>& stack) {
  require(stack.ndim() >= 2 && stack.size() > 0, "there is no map");
  const Index rows = stack.shape(stack.ndim() - 2), columns = stack.shape(stack.ndim() - 1);
  return {{stack.data(), rows, columns, columns}, stack.size() / (rows * columns)};
}

std::vector<Spring> springs_in(std::span<const double> values) {
  std::vector<Spring> springs;
  for (std::size_t i = 0; i + 4 <= values.size(); i += 4) {
    springs.push_back({values[i], values[i + 1], values[i + 2], values[i + 3]});
  }
  return springs;
}

template <class Real>
py::tuple transformed(const Stack<Real>& scores, std::span<const double> springs, Index reach) {
  const auto maps = maps_in(scores);
  std::vector<Index> shape(scores.shape(), scores.shape() + scores.ndim());
  py::array_t<Real> best(shape);
  shape.push_back(2);
  py::array_t<std::int32_t> argmax(shape);
  without_gil([&, values = best.mutable_data(), points = argmax.mutable_data()] {
    distance_transform<Real>(maps.first, maps.second, springs_in(springs), reach, values, points);
  });
  return py::make_tuple(best, argmax);
}

// A list of (score, parts x (x, y, type)). `order` counts through the maps of all the stacks.
template <class Model, class Real>
py::list placed(const Model& model, const std::vector<Stack<Real>>& stacks,
                std::span<const Index> order, Index count, Index separation) {
  std::vector<ScoreMap<const Real>> given;
  for (const Stack<Real>& stack : stacks) {
    auto [map, number] = maps_in(stack);
    for (; number > 0; --number, map.values = map.row(map.rows)) given.push_back(map);
  }
  const auto found =
      without_gil([&] { return best_apart(model, given, order, count, separation); });
  py::list results;
  for (const Placement& placement : found) {
    const Index parts = std::ssize(placement.places);
    py::array_t<Index> places({parts, Index{3}});
    for (Index* out = places.mutable_data(); const Place& place : placement.places) {
      *out++ = place.x, *out++ = place.y, *out++ = place.type;
    }
    results.append(py::make_tuple(placement.score, places));
  }
  return results;
}

template <class Model>
auto bind_model(py::module_& module, const char* name) {
  const auto stacks = "stacks"_a.noconvert();
  return py::class_<Model>(module, name, py::module_local())
      .def("place", placed<Model, float>, stacks, "order"_a, "count"_a, "separation"_a)
      .def("place", placed<Model, double>, stacks, "order"_a, "count"_a, "separation"_a);
}

TreePart tree_part(int parent, std::span<const double> springs, const MatrixView<Index>& anchors,
                   int stride, const MatrixView<double>& biases) {
  require(anchors.cols() == 2, "an anchor is x and y");
  TreePart part{parent, springs_in(springs), {}, biases};
  for (const auto& anchor : anchors.rowwise())
    part.anchors.push_back({anchor[0], anchor[1], stride});
  std::ranges::for_each(part.springs, check_spring);
  return part;
}

}  // namespace

void bind_structures(py::module_& module) {
  module.attr("UNBOUNDED") = kUnbounded;
  const auto scores = "scores"_a.noconvert();
  module.def("distance_transform", transformed<float>, scores, "springs"_a, "reach"_a);
  module.def("distance_transform", transformed<double>, scores, "springs"_a, "reach"_a);
  py::class_<TreePart>(module, "TreePart", py::module_local()).def(py::init(&tree_part));
  bind_model<Tree>(module, "Tree").def(py::init<std::vector<TreePart>, Index>());
  bind_model<Constellation>(module, "Constellation")
      .def(py::init([](const MatrixView<double>& means, const MatrixView<double>& costs,
                       const MatrixView<double>& gains, std::vector<double> shares,
                       Index candidates) {
        return Constellation{means, costs, gains, std::move(shares), candidates};
      }));
}

}  // namespace sightkit::bindings
