// From the descriptors of an image to pooled sums: the one path under every encoding.
//
// A batch of descriptors is projected, assigned to centres and pooled while it is in the cache.
#pragma once

#include <memory>
#include <optional>

#include "sightkit/cluster/mixture.h"
#include "sightkit/distance/index.h"
#include "sightkit/encode/projection.h"
#include "sightkit/encode/pyramid.h"

namespace sightkit {

template <class Real>
class Posteriors;
class Screen;
struct Share;

// How a descriptor is shared among the centres.
enum class Coding {
  nearest,
  soft,  // Among its nearest few, by exp(-d^2 / (2 spread^2)), to sum 1 (Liu, Wang and Liu 2011).
  llc,   // By the weights, summing to 1, that best rebuild it from them (Wang et al. 2010).
  posteriors,
};

struct EncoderOptions {
  Coding coding = Coding::nearest;
  int order = 0;  // Of the moments that are pooled; see moments.h. LLC pools its largest weights.
  int neighbors = 5;
  double spread = 1;
  // If positive, (x / width - 1/2, y / height - 1/2) times this follows each descriptor.
  double position_scale = 0;
};

class Encoder {
 public:
  // Only `Coding::posteriors` reads the weights and variances of `centres`.
  Encoder(const Mixture& centres, std::optional<Projection> projection,
          const EncoderOptions& options);
  ~Encoder();

  // A row for each of `cells`, which may have any shape: for each centre, its mass and then its
  // moments. `cell_of` and `xy` hold each descriptor's cell and position. `xy` may be empty if it
  // is not needed.
  Matrix<float> pool(const Rows& descriptors, const MatrixView<float>& xy,
                     std::span<const Index> cell_of, Index cells, float width, float height) const;

  // The same for each cell of a spatial pyramid.
  Matrix<float> encode(const Rows& descriptors, const MatrixView<float>& xy, int levels,
                       float width, float height) const;

 private:
  Matrix<float> prepare(const Rows& descriptors, const float* xy, float width, float height) const;
  void assign_to_words(const Rows& rows, std::vector<Share>& shares) const;

  EncoderOptions options_;
  std::optional<Projection> projection_;
  Matrix<double> words_;
  Matrix<float> narrow_words_, padded_words_;
  std::optional<SearchIndex> for_bytes_, for_floats_;
  std::unique_ptr<Posteriors<float>> posteriors_;
  std::unique_ptr<Screen> screen_;
};

}  // namespace sightkit
