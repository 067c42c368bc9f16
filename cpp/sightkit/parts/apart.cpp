#include "sightkit/parts/apart.h"

#include <numeric>

#include "sightkit/parallel/pool.h"

namespace sightkit {
namespace {

// The part that each map is of.
std::vector<Index> owners(const Tree& tree) {
  std::vector<Index> parts;
  for (Index i = 0; i < std::ssize(tree.parts); ++i) {
    parts.insert(parts.end(), tree.parts[i].types(), i);
  }
  return parts;
}

std::vector<Index> owners(const Constellation& model) {
  std::vector<Index> parts(model.means.rows());
  std::iota(parts.begin(), parts.end(), 0);
  return parts;
}

template <class Real>
Placement best_of(const Tree& tree, const std::vector<ScoreMap<Real>>& maps) {
  const TreeSolver<Real> solver(tree, maps);
  const ScoreMap<Real>& best = solver.best();
  Real most = -kInfinity<Real>;
  Index x = 0, y = 0;
  for (Index v = 0; v < best.rows; ++v) {
    if (const Real score = best.array(v).maxCoeff(); score > most) most = score, y = v;
  }
  best.array(y).maxCoeff(&x);
  return {most, solver.placement(x, y)};
}

template <class Real>
Placement best_of(const Constellation& model, const std::vector<ScoreMap<Real>>& maps) {
  return best_constellation(model, maps);
}

template <class Real>
void forbid(const ScoreMap<Real>& map, const Place& place, Index separation) {
  const Index left = std::max<Index>(place.x - separation + 1, 0);
  const Index top = std::max<Index>(place.y - separation + 1, 0);
  for (Index y = top; y < std::min(place.y + separation, map.rows); ++y) {
    std::fill(&map(y, left), map.row(y) + std::min(place.x + separation, map.columns),
              -kInfinity<Real>);
  }
}

}  // namespace

template <class Model, class Real>
std::vector<Placement> best_apart(const Model& model, const std::vector<ScoreMap<const Real>>& maps,
                                  Index count, Index separation) {
  const std::vector<Index> parts = owners(model);
  require(parts.size() == maps.size() && !maps.empty(), "each type of each part needs one map");
  Index size = 0;
  for (Index i = 0; i < std::ssize(maps); ++i) {
    require(maps[i].rows > 0 && maps[i].columns > 0, "a score map is empty");
    require(i == 0 || parts[i] != parts[i - 1] ||
                (maps[i].rows == maps[i - 1].rows && maps[i].columns == maps[i - 1].columns),
            "the maps of one part must be of one size");
    size += maps[i].rows * maps[i].columns;
  }
  Array<Real> values(size);
  std::vector<ScoreMap<Real>> copies;
  for (Real* next = values.data(); const auto& map : maps) {
    copies.push_back({next, map.rows, map.columns, map.columns});
    next += map.rows * map.columns;
  }
  std::vector<Placement> found;
  while (std::ssize(found) < count) {
    parallel_chunks(std::ssize(maps), chunk_for(size / std::ssize(maps)), [&](Index i, Index end) {
      for (; i < end; ++i) {
        for (Index y = 0; y < maps[i].rows; ++y) copies[i].array(y) = maps[i].array(y);
        for (const Placement& taken : found) forbid(copies[i], taken.places[parts[i]], separation);
      }
    });
    Placement next = best_of(model, copies);
    require(next.score < kInfinity<double>, "the scores are so large that their sum overflows");
    if (next.score == -kInfinity<double>) break;
    found.push_back(std::move(next));
  }
  return found;
}

template <class Real>
using Maps = const std::vector<ScoreMap<const Real>>&;
template std::vector<Placement> best_apart(const Tree&, Maps<float>, Index, Index);
template std::vector<Placement> best_apart(const Tree&, Maps<double>, Index, Index);
template std::vector<Placement> best_apart(const Constellation&, Maps<float>, Index, Index);
template std::vector<Placement> best_apart(const Constellation&, Maps<double>, Index, Index);

}  // namespace sightkit
