// For each visual word, the stored features that have it: 26 bytes each, in the order of their
// images. It only views its arrays, which may lie in a mapped file, and it never changes, so any
// number of threads may search it. Opening it checks the arrays against each other, which reads
// 4 bytes of each feature.
#pragma once

#include <vector>

#include "sightkit/retrieve/frame.h"

namespace sightkit {

// The arrays of an inverted file.
struct Postings {
  Array<Index> starts;  // Word w has the features from starts[w] up to starts[w + 1].
  Array<std::int32_t> images;
  Matrix<std::uint64_t> signatures;
  Matrix<std::uint16_t> frames;  // As `PackedFrame`s.
  Array<float> weights;          // Each word's IDF: log(1 + images / the images that have it).
  Array<float> norms;            // For each image, the root of its features' squared weights.
};

// Features, a row each. Where they are a query's, a row may have several words, the nearest first
// and -1 for none, and has a signature for each.
struct FeatureView {
  MatrixView<Index> words;
  MatrixView<std::uint64_t> signatures;
  MatrixView<float> frames;

  Index count() const { return words.rows(); }
  void check(Index vocabulary) const;
};

struct Features {
  Matrix<Index> words;
  Matrix<std::uint64_t> signatures;
  Matrix<float> frames;
  Array<Index> images;
};

class InvertedFile {
 public:
  // `sizes` has each image's width and height.
  InvertedFile(std::span<const Index> starts, std::span<const std::int32_t> images,
               const MatrixView<std::uint64_t>& signatures, const MatrixView<std::uint16_t>& frames,
               std::span<const float> weights, std::span<const float> norms,
               const MatrixView<float>& sizes);

  // The arrays of a file with the images that `kept` marks, followed by new ones of these sizes.
  Postings changed(std::span<const std::uint8_t> kept, const std::vector<FeatureView>& added,
                   const MatrixView<float>& sizes) const;

  // All the features of a few images. It takes one pass over the file's image numbers.
  Features features_of(std::span<const Index> images) const;

  Index word_count() const { return std::ssize(weights_); }
  Index image_count() const { return std::ssize(norms_); }
  Index feature_count() const { return std::ssize(images_); }
  Index start(Index word) const { return starts_[word]; }
  float weight(Index word) const { return weights_[word]; }
  float norm(Index image) const { return norms_[image]; }
  Size size(Index image) const { return {sizes_(image, 0), sizes_(image, 1)}; }
  const std::uint64_t* signature(Index feature) const {
    return signatures_.data() + feature * signatures_.cols();
  }
  void prefetch_image(Index feature) const { __builtin_prefetch(&images_[feature]); }
  std::int32_t image(Index feature) const { return images_[feature]; }

  Frame frame(Index feature, Index image) const {
    return PackedFrame::unpack(frames_.row(feature).data(), size(image));
  }

 private:
  std::span<const Index> starts_;
  std::span<const std::int32_t> images_;
  MatrixView<std::uint64_t> signatures_;
  MatrixView<std::uint16_t> frames_;
  std::span<const float> weights_, norms_;
  MatrixView<float> sizes_;
};

}  // namespace sightkit
