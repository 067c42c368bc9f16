// The best placements of a tree of parts, by max-sum dynamic programming (Felzenszwalb and
// Huttenlocher 2005), with several types for each part (Yang and Ramanan 2011).
//
// A placement gives each part a place and a type. Its score is the sum, over the parts, of the
// type's score at the place and its bias beside the parent's type, less the cost of the type's
// spring for the move away from its anchor. No argmax is stored: few placements are wanted, and
// each part's is found again from its parent's.
#pragma once

#include <vector>

#include "sightkit/parts/score_map.h"

namespace sightkit {

struct TreePart {
  int parent;                   // It comes before the part. The root is part 0, and has none.
  std::vector<Spring> springs;  // For each type. The root's are unused.
  std::vector<Anchor> anchors;  // Likewise.
  Matrix<double> biases;        // The parent's types x the part's. The root has one row.

  Index types() const { return biases.cols(); }
};

struct Tree {
  std::vector<TreePart> parts;
  Index reach;  // The longest move along each axis, or kUnbounded.
};

// Throws unless each part fits its parent and has a spring and an anchor for each type.
void check_tree(const Tree& tree);

struct Place {
  Index x, y, type;
};

struct Placement {
  double score;
  std::vector<Place> places;  // For each part.
};

template <class Real>
class TreeSolver {
 public:
  // `maps` has the scores of each type of each part, in that order. Those of one part are of one
  // size. Those of the root and of parents are overwritten. All must outlive the solver, as must
  // the tree.
  TreeSolver(const Tree& tree, std::vector<ScoreMap<Real>> maps);

  // For each place of the root, the score of the best placement.
  const ScoreMap<Real>& best() const { return best_; }

  // That placement, if its score is finite.
  std::vector<Place> placement(Index x, Index y) const;

 private:
  const ScoreMap<Real>& map(Index part, Index type) const { return maps_[firsts_[part] + type]; }
  void send(Index part);

  const Tree& tree_;
  std::vector<ScoreMap<Real>> maps_;
  std::vector<Index> firsts_;
  Matrix<Real> messages_;
  ScoreMap<Real> best_;
};

}  // namespace sightkit
