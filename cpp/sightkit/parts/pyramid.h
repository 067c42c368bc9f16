// The HOG pyramid that every detector searches.
//
// A cell has 32 codes from 0 to 127: the 31 channels of `hog_cells`, and one that marks the padding
// around the image, so that a filter can learn what a cut-off object is worth.
#pragma once

#include <vector>

#include "sightkit/features/image.h"

namespace sightkit {

inline constexpr int kChannels = 32;
inline constexpr int kChannelGroup = 4;  // Those that one lane of the 8-bit product sums.
inline constexpr int kPlanes = kChannels / kChannelGroup;

// The channel that takes the place of `channel` when the image is flipped left to right.
int mirrored_channel(int channel);

struct Level {
  double cell_size;     // In pixels of the image.
  Index rows, columns;  // With the padding.
  // A plane for each group of channels, its cells row after row. So one load brings a group of as
  // many neighbouring cells as a register has lanes.
  Matrix<std::int8_t> planes;

  // Writes rows x columns x channels.
  void copy(Index x, Index y, Index width, Index height, bool mirrored, std::int8_t* out) const;
};

struct PyramidShape {
  double first_cell;        // The size of a cell of level 0, in pixels of the image.
  int per_octave;           // The levels over which that size doubles.
  int pad_x, pad_y;         // In cells, on each side.
  std::vector<int> levels;  // Those that are wanted.
};

// Cell (pad_x, pad_y) of each level has its corner at the corner of the image, so that a cell
// covers exactly four of the level an octave below it.
class Pyramid {
 public:
  Pyramid(const ImageView& image, PyramidShape shape);

  const PyramidShape& shape() const { return shape_; }
  Index size() const { return std::ssize(levels_); }

  // Null if it was not wanted.
  const Level* level(Index k) const {
    return k >= 0 && k < size() && levels_[k].rows > 0 ? &levels_[k] : nullptr;
  }

 private:
  PyramidShape shape_;
  std::vector<Level> levels_;
};

}  // namespace sightkit
