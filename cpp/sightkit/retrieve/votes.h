// A query's similarity to every stored image: the cosine of TF-IDF vectors, under a match kernel.
//
// A query feature i and a stored one j of the same word agree by s = kernel[h], where their
// signatures differ in h bits, and not at all past the kernel's end (Tolias, Avrithis and Jégou
// 2013). In each image, i votes once, for the j that agrees best:
//
//   weight(i) weight(j) s  sqrt(s / all that i agrees with there)  sqrt(s / all that votes for j).
//
// The roots damp repeated texture (after Jégou, Douze and Schmid 2009): a hundred like windows in
// both images count as one. The sum over both norms is then at most 1, by Cauchy and Schwarz. The
// votes are kept, since they are the correspondences that spatial verification needs.
#pragma once

#include <vector>

#include "sightkit/retrieve/geometry.h"
#include "sightkit/retrieve/inverted_file.h"

namespace sightkit {

class Votes {
 public:
  struct Vote {
    std::int32_t image, from;
    std::uint32_t feature;
    float weight;  // Of the stored feature's word.
    float agreement;
    float total;      // All that the query feature agrees with in the image.
    float share = 0;  // The agreement under both roots, or 0 if the feature has a better vote.
  };

  // `file` must outlive this.
  Votes(const InvertedFile& file, const FeatureView& query, std::span<const float> kernel);

  const Array<float>& scores() const { return scores_; }

  // Up to `count` images that have votes, the best first and of equal ones the earlier.
  std::vector<Index> best(Index count) const;

  // For each of those images, the map from the query that most of its mutual votes support.
  std::vector<Fit> verify(std::span<const Index> images, Size query, const FitOptions&) const;

 private:
  void score(const FeatureView& query);

  const InvertedFile& file_;
  Matrix<float> frames_;
  std::vector<Vote> votes_;  // By image, then by query feature.
  std::vector<Index> starts_, ends_;
  Array<float> scores_;
};

}  // namespace sightkit
