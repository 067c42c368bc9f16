// A k-d tree over embedded rows, for data of few dimensions.
//
// It only chooses the leaves that a query must visit. A leaf is one register tile of float32 sums,
// and goes to the same reducers as any block, so ties and exactness need nothing of their own.
#pragma once

#include <memory>
#include <vector>

#include "sightkit/distance/ops.h"
#include "sightkit/distance/probe.h"
#include "sightkit/distance/sum_filter.h"
#include "sightkit/distance/tile.h"

namespace sightkit {

class KdTree {
 public:
  static constexpr int kWidest = 16;

  static bool suits(const Space& space) {
    return space.width() <= kWidest && space.term() != Term::chi2 &&
           space.term() != Term::differing_bits;
  }

  KdTree(const Space& space, const Rows& base);

  // Offers the reducer every leaf that may hold a row within its limit. Returns how many.
  template <class Reducer>
  Index search(const Space& space, const Rows& queries, Index i, Reducer& reducer) const {
    Point query = Point::Zero();
    space.embed(queries, i, Role::query, query.data());
    Descent<Reducer> descent{query, SumBounds::of_floats(space, query.data()), space.term(), width_,
                             reducer};
    descent.cut = descent.bounds.cut(reducer.limit());
    descent.visit(root_);
    return descent.leaves;
  }

 private:
  static constexpr Index kLeafRows = 64;
  using Point = Eigen::Array<float, kWidest, 1>;

  struct Node {
    Point low, high;  // The box around its rows.
    std::unique_ptr<Node[]> children;
    int axis = 0;
    float split = 0;  // No row of the first child lies above it, and none of the second below.
    Ids ids;
    Array<float> panels;  // Of a leaf.
  };

  void build(Node& node, const Matrix<float>& points, std::span<Index> ids);

  // The score of the nearest point of a box.
  static float box_score(Term term, const Point& query, const Node& node) {
    const Point gaps = (node.low - query).max(query - node.high).max(0.f);
    if (term == Term::squared_difference) return gaps.square().sum();
    return term == Term::absolute_difference ? gaps.sum() : gaps.maxCoeff();
  }

  static void score_leaf(Term term, const Point& query, Index width, const Node& leaf,
                         float* scores);

  template <class Reducer>
  struct Descent {
    const Point& query;
    SumBounds bounds;
    Term term;
    Index width;
    Reducer& reducer;
    float cut = 0;
    Index leaves = 0;

    void visit(const Node& node) {
      if (cut < FLT_MAX && box_score(term, query, node) > cut) return;
      if (node.children) {
        const float gap = query[node.axis] - node.split;
        visit(node.children[gap > 0]);
        if ((bounds.is_squared ? gap * gap : std::abs(gap)) <= cut) visit(node.children[gap <= 0]);
        return;
      }
      alignas(64) float values[kLeafRows];
      score_leaf(term, query, width, node, values);
      const Scores scores(values, kLeafRows);
      reducer.offer(node.ids, bounds, scores, reducer.glance(node.ids, scores));
      cut = bounds.cut(reducer.limit());
      ++leaves;
    }
  };

  Index width_;
  std::vector<Index> ids_;
  Node root_;
};

}  // namespace sightkit
