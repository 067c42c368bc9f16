// Histograms of oriented gradients.
#pragma once

#include "sightkit/features/orientations.h"

namespace sightkit {

// Dalal and Triggs (2005). Block (r, c) holds the cells from (r, c) on, `block_size` each way, by
// cell row, cell column and orientation. It is scaled to length 1, clipped at 0.2 and scaled again.
CellGrid hog_blocks(const ImageView& image, int cell_size, int orientations, int block_size);

// Felzenszwalb, Girshick, McAllester and Ramanan (2010), with interpolated orientations. Each cell
// is normalised by each of the four blocks that hold it, and clipped at 0.2. Its channels are the
// sums over those four for 2 n signed and n unsigned orientations, and then the four sums over the
// signed: 31 for n = 9. Cells at the border are kept, and blocks there repeat them.
CellGrid hog_cells(const ImageView& image, int cell_size, int orientations);

// The same, a row of cells at a time, as channels x cells. The cells are padded to whole registers.
using CellRowSink = std::function<void(Index row, const Matrix<float>& channels)>;
void hog_cell_rows(const Planes& image, int cell_size, int orientations, const CellRowSink& take);

// After Maji and Malik (2009), for small images: signed histograms of cells of `cell_size`, twice
// that, and so on. Each level holds the roots of its shares of the whole image's votes.
Array<float> hog_pyramid(const ImageView& image, int cell_size, int orientations, int levels);

}  // namespace sightkit
