#include "sightkit/parts/tree.h"

#include "sightkit/parallel/pool.h"
#include "sightkit/parts/distance_transform.h"
#include "sightkit/parts/reach.h"
#include "sightkit/simd/vector.h"

namespace sightkit {
namespace {

constexpr Index kShortReach = 16;  // Up to here, it is quickest to try every move.
constexpr Index kFarthestAnchor = 1 << 24;

// out = (out +) the largest in[t] + biases[t], along one row.
template <bool kAdds, class Real>
void best_type(const Real* const* in, const double* biases, Index types, Index count, Real* out) {
  const auto run = [&]<class V>(Index x, V best) SIGHTKIT_INLINE {
    for (Index t = 0; t < types; ++t) {
      best = simd::max(best, simd::load_as<V>(in[t] + x) + Real(biases[t]));
    }
    return kAdds ? best + simd::load_as<V>(out + x) : best;
  };
  Index x = 0;
  for (; x + simd::kLanes<Real> <= count; x += simd::kLanes<Real>) {
    simd::store(out + x, run(x, simd::broadcast(-kInfinity<Real>)));
  }
  for (; x < count; ++x) out[x] = run(x, -kInfinity<Real>);
}

}  // namespace

void check_tree(const Tree& tree) {
  const auto is_near = [](const Anchor& anchor) {
    return std::min(anchor.x, anchor.y) >= -kFarthestAnchor &&
           std::max(anchor.x, anchor.y) <= kFarthestAnchor &&
           (anchor.stride == 1 || anchor.stride == 2);
  };
  require(tree.reach >= 0 && tree.reach <= kUnbounded, "the reach is out of range");
  for (Index i = 0; i < std::ssize(tree.parts); ++i) {
    const TreePart& part = tree.parts[i];
    require(i == 0 ? part.parent == -1 : part.parent >= 0 && part.parent < i,
            "the root must come first, and each other part after its parent");
    require(part.types() > 0 && part.biases.rows() == (i ? tree.parts[part.parent].types() : 1) &&
                std::ssize(part.springs) == part.types() &&
                std::ssize(part.anchors) == part.types() &&
                std::ranges::all_of(part.anchors, is_near) &&
                (part.biases.array() < kInfinity<double>).all(),
            "the arrays of a part are malformed");
    std::ranges::for_each(part.springs, check_spring);
  }
}

template <class Real>
TreeSolver<Real>::TreeSolver(const Tree& tree, std::vector<ScoreMap<Real>> maps)
    : tree_(tree), maps_(std::move(maps)), firsts_{0} {
  for (const TreePart& part : tree.parts) firsts_.push_back(firsts_.back() + part.types());
  for (Index part = std::ssize(tree.parts) - 1; part > 0; --part) send(part);

  const TreePart& root = tree.parts[0];
  best_ = map(0, 0);
  if (root.types() > 1) best_ = map_of(messages_ = Matrix<Real>(best_.rows, best_.columns));
  std::vector<const Real*> rows(root.types());
  for (Index y = 0; y < best_.rows; ++y) {
    for (Index t = 0; t < root.types(); ++t) rows[t] = map(0, t).row(y);
    best_type<false>(rows.data(), root.biases.data(), root.types(), best_.columns, best_.row(y));
  }
}

// Adds to the parent's scores the best that the part and all below it can do.
template <class Real>
void TreeSolver<Real>::send(Index number) {
  checkpoint();
  const TreePart& part = tree_.parts[number];
  const Index rows = map(part.parent, 0).rows, columns = map(part.parent, 0).columns;
  if (tree_.reach > kShortReach && part.biases.size() == 1) {
    return best_moves<Real>(map(number, 0).read_only(), part.springs[0], part.anchors[0],
                            tree_.reach, map(part.parent, 0), Real(part.biases(0, 0)));
  }
  messages_.resize(part.types() * rows, columns);
  for (Index t = 0; t < part.types(); ++t) {
    const ScoreMap<Real> message{&messages_(t * rows, 0), rows, columns, columns};
    if (tree_.reach <= kShortReach) {
      best_within_reach(map(number, t), part.springs[t], part.anchors[t], tree_.reach, message);
    } else {
      best_moves(map(number, t).read_only(), part.springs[t], part.anchors[t], tree_.reach,
                 message);
    }
  }
  std::vector<const Real*> in(part.types());
  for (Index y = 0; y < rows; ++y) {
    for (Index t = 0; t < part.types(); ++t) in[t] = &messages_(t * rows + y, 0);
    for (Index s = 0; s < part.biases.rows(); ++s) {
      best_type<true>(in.data(), &part.biases(s, 0), part.types(), columns,
                      map(part.parent, s).row(y));
    }
  }
}

template <class Real>
std::vector<Place> TreeSolver<Real>::placement(Index x, Index y) const {
  std::vector<Place> places(tree_.parts.size(), {x, y, 0});
  Array<Real> columns;  // The best that each can offer.
  for (Index number = 0; number < std::ssize(places); ++number) {
    const TreePart& part = tree_.parts[number];
    const Place parent = number ? places[part.parent] : places[0];
    const Index reach = number ? tree_.reach : 0;
    double best = -kInfinity<double>;
    for (Index t = 0; t < part.types(); ++t) {
      const ScoreMap<Real>& scores = map(number, t);
      const Anchor anchor = number ? part.anchors[t] : Anchor{0, 0, 1};
      const Spring& spring = part.springs[t];
      const Index rest_x = anchor.stride * parent.x + anchor.x;
      const Index rest_y = anchor.stride * parent.y + anchor.y;
      const Index left = std::max<Index>(rest_x - reach, 0),
                  top = std::max<Index>(rest_y - reach, 0);
      const Index right = std::min(rest_x + reach, scores.columns - 1);
      const Index bottom = std::min(rest_y + reach, scores.rows - 1), width = right - left + 1;
      if (right < left || bottom < top) continue;
      const auto cost = [&](Index v) { return Real(spring.cost_y(v - rest_y)); };
      columns.setConstant(width, -kInfinity<Real>);
      const auto moved = [&](Index v) {
        v = std::min(v, bottom);
        return as_array(&scores(v, left), width) - cost(v);
      };
      for (Index v = top; v <= bottom; v += 4) {
        columns = columns.max(moved(v).max(moved(v + 1)).max(moved(v + 2).max(moved(v + 3))));
      }
      Index column = -1;
      for (Index i = 0; i < width; ++i) {
        const double score =
            part.biases(parent.type, t) + columns[i] - spring.cost_x(left + i - rest_x);
        if (score > best) best = score, column = i;
      }
      if (column < 0) continue;
      Index row = top;
      Real most = -kInfinity<Real>;
      for (Index v = top; v <= bottom; ++v) {
        if (const Real score = scores(v, left + column) - cost(v); score > most)
          most = score, row = v;
      }
      places[number] = {left + column, row, t};
    }
  }
  return places;
}

template class TreeSolver<float>;
template class TreeSolver<double>;

}  // namespace sightkit
