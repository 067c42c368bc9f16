// Searches a pyramid for templates: filter scores, the tree solver, and then the peaks.
#pragma once

#include "sightkit/parts/filters.h"
#include "sightkit/parts/template.h"

namespace sightkit {

// One row for each placement, best first.
struct Placements {
  Array<double> scores;
  Matrix<Index> places;  // The template and the root's level; then x, y and the type of each part.
  Matrix<double> boxes;  // Of each part, in pixels of the image.
  Matrix<Index> moves;   // Of each part from its anchor, as the unmirrored template sees it.
};

// Confines each part to the places where its box has at least `least` of intersection over union
// with its row of `boxes`. A row of NaN leaves the part free, and so does a negative entry of
// `types` its type. Each overlap, times `pull`, is added to the score.
struct Targets {
  MatrixView<double> boxes;
  std::span<const Index> types;  // Empty, or one for each part.
  double least, pull;
};

class Scanner {
 public:
  // The templates have equally many parts. Neighbours of one shape share their filters' tiles.
  explicit Scanner(std::vector<Template> templates);

  // The best `limit` placements that reach their template's threshold, and that no move of the
  // root to a neighbouring cell improves.
  Placements search(const Pyramid& pyramid, std::span<const double> thresholds, Index limit,
                    const Targets* targets = nullptr) const;

  // The cells under the parts of placements of equally large templates, as those see them
  // unmirrored.
  Matrix<std::int8_t> describe(const Pyramid& pyramid, const MatrixView<Index>& places) const;

 private:
  struct Group {
    bool is_fine;
    Filters filters;
  };
  // Templates that are scored together, so that few score maps exist at a time.
  struct Batch {
    Index begin, end;
    std::vector<Group> groups;
    std::vector<std::array<Index, 2>> filters;  // The group and the number in it, for each type.
  };
  struct Found {
    double score;
    Index number, level;
    std::vector<Place> places;
  };

  std::vector<Found> search_batch(const Pyramid& pyramid, Index level, const Batch& batch,
                                  std::span<const double> thresholds, Index limit,
                                  const Targets* targets) const;
  Placements tabulate(const Pyramid& pyramid, const std::vector<Found>& found) const;

  std::vector<Template> templates_;
  std::vector<Batch> batches_;
};

}  // namespace sightkit
