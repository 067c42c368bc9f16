// From pooled moments to VLAD and Fisher vectors (Perronnin, Sánchez and Mensink 2010).
#pragma once

#include "sightkit/rows.h"

namespace sightkit {

// Each row of `sums` holds, for each centre, its mass and then its moments. A value becomes the
// signed root of moment * scale - mass * offset, which damps what occurs in bursts. `scales` and
// `offsets` are centres x moments. With `each_centre`, every centre's part is scaled to length 1
// before the whole row is. Zeros stay.
Matrix<float> rooted_moments(const MatrixView<float>& sums, const MatrixView<float>& scales,
                             const MatrixView<float>& offsets, bool each_centre);

}  // namespace sightkit
