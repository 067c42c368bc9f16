#include "sightkit/parts/suppression.h"

#include <cmath>
#include <vector>

#include "sightkit/parallel/pool.h"

namespace sightkit {
namespace {

constexpr double kMostTiles = 256;  // Along each axis.

// Tiles of about the size of a typical box.
class Axis {
 public:
  Axis(const MatrixView<double>& boxes, int axis) : start_(boxes.col(axis).minCoeff()) {
    const double extent = boxes.col(axis + 2).maxCoeff() - start_;
    const double typical = (boxes.col(axis + 2) - boxes.col(axis)).mean();
    const double most = std::min(kMostTiles, std::sqrt(double(boxes.rows())));
    step_ = std::max({typical, extent / most, 1e-100});
    tiles = tile(start_ + extent) + 2;
  }

  Index tile(double place) const { return Index((place - start_) / step_); }

  Index tiles;

 private:
  double start_, step_;
};

}  // namespace

Array<Index> suppress(const MatrixView<double>& boxes, double max_overlap, double max_cover) {
  require(boxes.cols() == 4 && (boxes.array().abs() < 1e100).all() &&
              (boxes.rightCols(2).array() >= boxes.leftCols(2).array()).all(),
          "boxes must be rows of four finite numbers, and not inverted");
  Array<Index> owners(boxes.rows());
  if (boxes.rows() == 0) return owners;
  const Axis across(boxes, 0), down(boxes, 1);
  std::vector<std::vector<Index>> kept(across.tiles * down.tiles);
  const auto area = [](const double* box) { return (box[2] - box[0]) * (box[3] - box[1]); };
  for (Index i = 0; i < boxes.rows(); ++i) {
    if (i % 256 == 0) checkpoint();
    const double* box = boxes.row(i).data();
    const auto for_each_tile = [&](auto visit) {
      for (Index y = down.tile(box[1]), bottom = down.tile(box[3]); y <= bottom; ++y) {
        for (Index x = across.tile(box[0]), right = across.tile(box[2]); x <= right; ++x) {
          visit(kept[y * across.tiles + x]);
        }
      }
    };
    Index owner = i;
    for_each_tile([&](const std::vector<Index>& others) {
      for (const Index j : others) {
        if (j >= owner) break;
        const double* other = boxes.row(j).data();
        const auto shared = [&](int axis) {
          return std::max(
              0.0, std::min(box[axis + 2], other[axis + 2]) - std::max(box[axis], other[axis]));
        };
        const double both = shared(0) * shared(1);
        if (both > max_overlap * (area(box) + area(other) - both) || both > max_cover * area(box)) {
          owner = j;
        }
      }
    });
    owners[i] = owner;
    if (owner == i) for_each_tile([&](std::vector<Index>& others) { others.push_back(i); });
  }
  return owners;
}

}  // namespace sightkit
