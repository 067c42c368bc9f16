#include "bindings/arrays.h"
#include "sightkit/retrieve/signatures.h"
#include "sightkit/retrieve/votes.h"

namespace sightkit::bindings {
namespace {

using Sides = std::array<float, 2>;

py::tuple fit_tuple(Fit fit) {
  return py::make_tuple(to_numpy(std::move(fit.map)), to_numpy(std::move(fit.inliers)),
                        fit.support);
}

void bind_geometry(py::module_& module) {
  py::enum_<MapKind>(module, "MapKind", py::module_local())
      .value("similarity", MapKind::similarity)
      .value("affine", MapKind::affine)
      .value("homography", MapKind::homography);
  py::class_<FitOptions>(module, "FitOptions", py::module_local())
      .def(py::init<MapKind, double, int, int>());
  module.def("fit_map", [](const MatrixView<float>& a, const MatrixView<float>& b, Sides size_a,
                           Sides size_b, const FitOptions& options) {
    require(a.rows() == b.rows() && a.cols() == 4 && b.cols() == 4, "each pair needs two frames");
    return fit_tuple(without_gil([&] {
      std::vector<Pair> pairs;
      for (Index i = 0; i < a.rows(); ++i) pairs.push_back({frame_at(a, i), frame_at(b, i)});
      return fit_map(pairs, {size_a[0], size_a[1]}, {size_b[0], size_b[1]}, options);
    }));
  });
}

void bind_inverted_file(py::module_& module) {
  py::class_<FeatureView>(module, "FeatureView", py::module_local())
      .def(py::init<const MatrixView<Index>&, const MatrixView<std::uint64_t>&,
                    const MatrixView<float>&>(),
           py::keep_alive<1, 2>(), py::keep_alive<1, 3>(), py::keep_alive<1, 4>());
  py::class_<InvertedFile>(module, "InvertedFile", py::module_local())
      .def(py::init<std::span<const Index>, std::span<const std::int32_t>,
                    const MatrixView<std::uint64_t>&, const MatrixView<std::uint16_t>&,
                    std::span<const float>, std::span<const float>, const MatrixView<float>&>(),
           "starts"_a, "images"_a, "signatures"_a, "frames"_a, "weights"_a, "norms"_a, "sizes"_a,
           py::keep_alive<1, 2>(), py::keep_alive<1, 3>(), py::keep_alive<1, 4>(),
           py::keep_alive<1, 5>(), py::keep_alive<1, 6>(), py::keep_alive<1, 7>(),
           py::keep_alive<1, 8>())
      .def("changed",
           [](const InvertedFile& file, std::span<const std::uint8_t> kept,
              const std::vector<FeatureView>& added, const MatrixView<float>& sizes) {
             Postings out = without_gil([&] { return file.changed(kept, added, sizes); });
             return py::dict("starts"_a = to_numpy(std::move(out.starts)),
                             "images"_a = to_numpy(std::move(out.images)),
                             "signatures"_a = to_numpy(std::move(out.signatures)),
                             "frames"_a = to_numpy(std::move(out.frames)),
                             "weights"_a = to_numpy(std::move(out.weights)),
                             "norms"_a = to_numpy(std::move(out.norms)));
           })
      .def("features_of", [](const InvertedFile& file, std::span<const Index> images) {
        Features out = without_gil([&] { return file.features_of(images); });
        return py::make_tuple(to_numpy(std::move(out.words)), to_numpy(std::move(out.signatures)),
                              to_numpy(std::move(out.frames)), to_numpy(std::move(out.images)));
      });
}

void bind_votes(py::module_& module) {
  py::class_<Votes>(module, "Votes", py::module_local())
      .def(py::init([](const InvertedFile& file, const FeatureView& query,
                       std::span<const float> kernel) {
             const WithoutGil guard;
             return new Votes(file, query, kernel);
           }),
           py::keep_alive<1, 2>())
      .def("scores", [](const Votes& votes) { return to_numpy(votes.scores()); })
      .def("best",
           [](const Votes& votes, Index count) {
             return to_numpy(without_gil([&] { return votes.best(count); }));
           })
      .def("verify", [](const Votes& votes, std::span<const Index> images, Sides size,
                        const FitOptions& options) {
        auto fits = without_gil([&] { return votes.verify(images, {size[0], size[1]}, options); });
        py::list tuples;
        for (Fit& fit : fits) tuples.append(fit_tuple(std::move(fit)));
        return tuples;
      });
}

}  // namespace

void bind_retrieve(py::module_& module) {
  module.attr("SIGNATURE_BITS") = kSignatureBits;
  py::class_<Signer>(module, "Signer", py::module_local())
      .def(py::init([](const MatrixView<float>& directions, const Rows& origins) {
        const WithoutGil guard;
        return new Signer(directions, origins);
      }))
      .def("sign", [](const Signer& signer, const Rows& rows, const MatrixView<Index>& words) {
        return to_numpy(without_gil([&] { return signer.sign(rows, words); }));
      });
  bind_geometry(module);
  bind_inverted_file(module);
  bind_votes(module);
}

}  // namespace sightkit::bindings
