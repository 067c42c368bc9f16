// The similarity, affine map or homography that most pairs of keypoints support.
//
// One pair with scales and angles gives a whole similarity (Philbin et al. 2007), and two pairs
// without them do. Such a seed is rough, so it only gathers the pairs that roughly follow it. Most
// of those are right, and a few random triples of them give a good affine map. Reweighted
// Gauss-Newton steps under a shrinking tolerance then grow it into the final map (Chum, Matas and
// Kittler 2003). A weak prior holds the perspective terms where the pairs say little about them.
//
// A map is degenerate, and rejected, if it mirrors, squashes or puts a pair beyond the horizon, or
// if its inliers lie along one line. The samples come from a fixed seed.
#pragma once

#include <vector>

#include "sightkit/retrieve/frame.h"

namespace sightkit {

enum class MapKind { similarity, affine, homography };

struct Pair {
  Frame a, b;
};

struct FitOptions {
  MapKind kind = MapKind::homography;
  double tolerance = 0;  // How far an inlier may lie off, as a share of an image's longer side.
  int attempts = 1;      // The most seeds to grow.
  int refinements = 0;   // Fresh starts from the best map's inliers.
};

struct Fit {
  Matrix<double> map;     // 3 x 3, from a to b. Its third row is positive at the inliers.
  Matrix<float> inliers;  // The frame in a and then the one in b. No rows if nothing fits.
  Index support = 0;      // The inliers that lie apart in both images, less what luck explains.
};

// The pairs come likeliest first.
Fit fit_map(std::span<const Pair> pairs, Size a, Size b, const FitOptions& options);

}  // namespace sightkit
