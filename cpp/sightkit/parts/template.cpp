#include "sightkit/parts/template.h"

#include "sightkit/parts/pyramid.h"

namespace sightkit {
namespace {

// A filter of this many cells cannot overflow a sum of 32 bits.
constexpr Index kMostCells = 4096;
constexpr Index kMostParts = 1024, kMostTypes = 256, kFarthest = 4096;

bool within(Index value, Index low, Index high) { return value >= low && value <= high; }

}  // namespace

Template::Template(const MatrixView<Index>& table, const MatrixView<Index>& anchors,
                   std::span<const float> weights, const MatrixView<double>& springs,
                   std::span<const double> biases, Index reach, std::array<double, 2> inset,
                   Index first_level, bool mirrored)
    : tree{{}, reach},
      weights(weights.begin(), weights.end()),
      inset(inset),
      first_level(first_level),
      mirrored(mirrored) {
  require(within(table.rows(), 1, kMostParts) && table.cols() == 5 && anchors.cols() == 2 &&
              springs.cols() == 4 && springs.rows() == anchors.rows() &&
              within(reach, 0, kFarthest) && (anchors.array() >= -kFarthest).all() &&
              (anchors.array() <= kFarthest).all() && springs.allFinite() &&
              (as_array(biases.data(), std::ssize(biases)) < kInfinity<double>).all(),
          "the arrays of a template are malformed");
  Index type = 0, bias = 0, weight = 0;
  for (Index i = 0; i < table.rows(); ++i) {
    const Index parent = table(i, 0), width = table(i, 1), height = table(i, 2),
                types = table(i, 3);
    require(within(parent, i ? 0 : -1, i - 1) && within(width, 1, kMostCells) &&
                within(height, 1, kMostCells / width) && within(types, 1, kMostTypes) &&
                within(table(i, 4), i && parts[parent].is_fine, i > 0),
            "a part of a template is malformed");
    parts.push_back({int(parent), int(width), int(height), int(types), table(i, 4) == 1});
    const TemplatePart& above = parts[std::max<Index>(parent, 0)];
    const Index parent_types = i ? above.types : 1;
    require(type + types <= anchors.rows() && bias + parent_types * types <= std::ssize(biases),
            "a template has too few anchors or biases");
    TreePart part{int(parent), {}, {}, MatrixView<double>(&biases[bias], parent_types, types)};
    const int stride = parts[i].is_fine == above.is_fine ? 1 : 2;
    for (const Index end = type + types; type < end; ++type) {
      const auto spring = springs.row(type);
      const Index x = anchors(type, 0);
      part.springs.push_back({spring[0], mirrored ? -spring[1] : spring[1], spring[2], spring[3]});
      part.anchors.push_back(
          {mirrored ? stride * above.width - width - x : x, anchors(type, 1), stride});
    }
    tree.parts.push_back(std::move(part));
    bias += parent_types * types;
    weight += types * width * height * kChannels;
  }
  require(type == anchors.rows() && bias == std::ssize(biases) && weight == std::ssize(weights),
          "the arrays of a template disagree with its parts");
  check_tree(tree);
  require(inset[0] >= 0 && 2 * inset[0] < parts[0].width && inset[1] >= 0 &&
              2 * inset[1] < parts[0].height,
          "the box of a template must lie inside its root");
}

Index Template::codes() const {
  Index cells = 0;
  for (const TemplatePart& part : parts) cells += part.width * part.height;
  return cells * kChannels;
}

}  // namespace sightkit
