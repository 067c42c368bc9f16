// Hamming embedding (Jégou, Douze and Schmid 2008): where a descriptor lies in its word's cell.
//
// Bit i tells on which side of the cell's origin the descriptor lies along direction i. Two
// descriptors of one word then differ in about as many bits, out of all, as the angle between them
// is of a half turn.
#pragma once

#include "sightkit/rows.h"

namespace sightkit {

inline constexpr Index kSignatureBits = 128, kSignatureLongs = kSignatureBits / 64;

class Signer {
 public:
  // A row for each direction, and one for each word's origin.
  Signer(const MatrixView<float>& directions, const Rows& origins);

  // Row i has descriptor i's signature in each of the words in row i of `words`.
  Matrix<std::uint64_t> sign(const Rows& descriptors, const MatrixView<Index>& words) const;

 private:
  Matrix<float> project(const Rows& rows) const;

  Matrix<float> directions_;
  Eigen::RowVectorXf centre_;  // Taken off first, so that a common offset costs no precision.
  Matrix<float> thresholds_;
};

}  // namespace sightkit
