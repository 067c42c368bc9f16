#include "sightkit/encode/word_counts.h"

namespace sightkit {

Matrix<float> count_words(const SearchIndex& vocabulary, const Rows& descriptors,
                          const MatrixView<float>& xy, const SpatialPyramid& pyramid) {
  const bool is_placed = pyramid.cells() > 1;
  require(!is_placed || (xy.rows() == descriptors.count() && xy.cols() == 2),
          "a spatial pyramid needs the position of each descriptor");
  Array<Index> words(descriptors.count());
  vocabulary.nearest(descriptors, words.data());
  Matrix<int> counts = Matrix<int>::Zero(pyramid.cells(), vocabulary.base().count());
  for (Index i = 0; i < words.size(); ++i) {
    pyramid.for_each_cell(is_placed ? xy(i, 0) : 0, is_placed ? xy(i, 1) : 0,
                          [&](Index cell) { ++counts(cell, words[i]); });
  }
  return counts.cast<float>();
}

}  // namespace sightkit
