// What is searched for in a pyramid: a tree of filters. A window is a tree of one.
#pragma once

#include <array>

#include "sightkit/parts/tree.h"

namespace sightkit {

struct TemplatePart {
  int parent;         // As in `TreePart`.
  int width, height;  // In cells.
  int types;
  bool is_fine;  // It lies an octave below the root.
};

// Holds its own copy of everything.
struct Template {
  // Row i of `parts` is a `TemplatePart`. Each type of each part has, in that order, a filter in
  // `weights`, and a row in `anchors` and in `springs`. An anchor is the offset, in the part's
  // cells, from its parent's upper left corner to its own. `biases` holds one matrix of `TreePart`
  // after the other.
  Template(const MatrixView<Index>& parts, const MatrixView<Index>& anchors,
           std::span<const float> weights, const MatrixView<double>& springs,
           std::span<const double> biases, Index reach, std::array<double, 2> inset,
           Index first_level, bool mirrored);

  Index codes() const;  // In the cells under a placement.

  std::vector<TemplatePart> parts;
  Tree tree;  // For a pyramid without padding, and mirrored if the template is.
  std::vector<float> weights;
  std::array<double, 2> inset;  // Of the root's box from its filter, in cells along x and y.
  Index first_level;            // Of the root.
  bool mirrored;                // It is searched for flipped left to right.
};

}  // namespace sightkit
