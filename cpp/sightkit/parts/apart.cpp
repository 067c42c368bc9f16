#include "sightkit/parts/apart.h"

#include <numeric>

#include "sightkit/parallel/pool.h"

namespace sightkit {
namespace {

// The part that each map is of.
std::vector<Index> owners(const Tree& tree) {
  check_tree(tree);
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

bool overwrites(const Tree& tree, Index part) {
  return part == 0 || std::ranges::count(tree.parts, part, &TreePart::parent) > 0;
}

bool overwrites(const Constellation&, Index) { return false; }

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
std::vector<Placement> best_apart(const Model& model,
                                  const std::vector<ScoreMap<const Real>>& given,
                                  std::span<const Index> order, Index count, Index separation) {
  const std::vector<Index> parts = owners(model);
  const Index total = std::ssize(parts);
  require(parts.size() == order.size() && total > 0, "each type of each part needs one map");
  require(std::ranges::all_of(order, [&](Index i) { return i >= 0 && i < std::ssize(given); }),
          "the order names a map that is not there");
  require(separation >= 1 && separation <= kUnbounded, "the separation is out of range");
  std::vector<ScoreMap<Real>> maps;
  std::vector<Index> starts{0};  // Of the copies, of which only those that change have a size.
  for (Index i = 0; i < total; ++i) {
    const auto& [values, rows, columns, stride] = given[order[i]];
    require(rows > 0 && columns > 0, "a score map is empty");
    require(i == 0 || parts[i] != parts[i - 1] ||
                (rows == maps.back().rows && columns == maps.back().columns),
            "the maps of one part must be of one size");
    maps.push_back({const_cast<Real*>(values), rows, columns, stride});
    starts.push_back(starts.back() + (count > 1 || overwrites(model, parts[i])) * rows * columns);
  }
  Array<Real> copies(starts.back());
  std::vector<Placement> found;
  while (std::ssize(found) < count) {
    parallel_chunks(total, chunk_for(maps[0].rows * maps[0].columns), [&](Index i, Index end) {
      for (; i < end; ++i) {
        const ScoreMap<const Real>& source = given[order[i]];
        if (found.empty()) check_scores(source, "score_maps", order[i]);
        if (starts[i] == starts[i + 1]) continue;
        maps[i].values = &copies[starts[i]], maps[i].stride = source.columns;
        for (Index y = 0; y < source.rows; ++y) maps[i].array(y) = source.array(y);
        for (const Placement& taken : found) forbid(maps[i], taken.places[parts[i]], separation);
      }
    });
    Placement next = best_of(model, maps);
    require(next.score < kInfinity<double>, "the scores are so large that their sum overflows");
    if (next.score == -kInfinity<double>) break;
    found.push_back(std::move(next));
  }
  return found;
}

using Order = std::span<const Index>;
template <class Real>
using Maps = const std::vector<ScoreMap<const Real>>&;
template std::vector<Placement> best_apart(const Tree&, Maps<float>, Order, Index, Index);
template std::vector<Placement> best_apart(const Tree&, Maps<double>, Order, Index, Index);
template std::vector<Placement> best_apart(const Constellation&, Maps<float>, Order, Index, Index);
template std::vector<Placement> best_apart(const Constellation&, Maps<double>, Order, Index, Index);

}  // namespace sightkit
