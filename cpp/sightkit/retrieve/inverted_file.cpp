#include "sightkit/retrieve/inverted_file.h"

#include <numeric>

#include "sightkit/parallel/pool.h"
#include "sightkit/retrieve/signatures.h"

namespace sightkit {
namespace {

constexpr Index kWordsAtOnce = 256, kMostFeatures = std::numeric_limits<std::uint32_t>::max();

bool are_lengths(const float* values, Index count) {
  const auto all = as_array(values, count);
  return (all >= 0 && all < kInfinity<float>).all();
}

void weigh(Postings& postings, Index images) {
  const Index words = postings.starts.size() - 1;
  postings.weights.resize(words);
  Array<double> squares = Array<double>::Zero(images);
  for (Index word = 0; word < words; ++word) {
    if (word % kWordsAtOnce == 0) checkpoint();
    const Index begin = postings.starts[word], end = postings.starts[word + 1];
    Index having = 1;  // A word that no image has counts as the rarest.
    for (Index i = begin + 1; i < end; ++i) having += postings.images[i] != postings.images[i - 1];
    const double weight = postings.weights[word] = float(std::log1p(double(images) / having));
    for (Index i = begin; i < end; ++i) squares[postings.images[i]] += weight * weight;
  }
  postings.norms = squares.sqrt().cast<float>();
}

}  // namespace

void FeatureView::check(Index vocabulary) const {
  require(words.cols() > 0 && signatures.rows() == count() && frames.rows() == count() &&
              signatures.cols() == words.cols() * kSignatureLongs && frames.cols() == 4,
          "each feature needs words, a signature for each, and a frame");
  require((words.col(0).array() >= 0).all() && (words.array() < vocabulary).all(),
          "a word is not in the vocabulary");
}

InvertedFile::InvertedFile(std::span<const Index> starts, std::span<const std::int32_t> images,
                           const MatrixView<std::uint64_t>& signatures,
                           const MatrixView<std::uint16_t>& frames, std::span<const float> weights,
                           std::span<const float> norms, const MatrixView<float>& sizes)
    : starts_(starts),
      images_(images),
      signatures_(signatures),
      frames_(frames),
      weights_(weights),
      norms_(norms),
      sizes_(sizes) {
  const Index count = feature_count();
  require(std::ssize(starts) == word_count() + 1 && starts.front() == 0 && starts.back() == count &&
              std::is_sorted(starts.begin(), starts.end()),
          "the words' lists do not follow one another");
  require(count <= kMostFeatures && signatures.rows() == count && frames.rows() == count &&
              signatures.cols() == kSignatureLongs && frames.cols() == PackedFrame::kValues,
          "each stored feature needs an image, a signature and a frame");
  require(sizes.rows() == image_count() && sizes.cols() == 2 &&
              are_lengths(sizes.data(), sizes.size()) && are_lengths(norms.data(), image_count()) &&
              are_lengths(weights.data(), word_count()),
          "each image needs a size and a norm, and each word a weight");
  const auto numbers = as_array(images.data(), count);
  require(count == 0 || (numbers.minCoeff() >= 0 && numbers.maxCoeff() < image_count()),
          "a stored feature belongs to no image");
}

Postings InvertedFile::changed(std::span<const std::uint8_t> kept,
                               const std::vector<FeatureView>& added,
                               const MatrixView<float>& sizes) const {
  require(std::ssize(kept) == image_count() && sizes.rows() == std::ssize(added) &&
              sizes.cols() == 2 && are_lengths(sizes.data(), sizes.size()),
          "each old image needs a mark, and each new one a size");
  std::vector<std::int32_t> numbers(image_count());
  std::int32_t next_number = 0;
  for (Index i = 0; i < image_count(); ++i) numbers[i] = kept[i] ? next_number++ : -1;

  Array<Index> counts(word_count());
  parallel_chunks(word_count(), kWordsAtOnce, [&](Index begin, Index end) {
    for (Index word = begin; word < end; ++word) {
      Index count = 0;
      for (Index i = start(word); i < start(word + 1); ++i) count += numbers[image(i)] >= 0;
      counts[word] = count;
    }
  });
  for (const FeatureView& features : added) {
    features.check(word_count());
    for (Index i = 0; i < features.count(); ++i) ++counts[features.words(i, 0)];
  }
  const Index total = counts.sum();
  require(total <= kMostFeatures, "an index holds at most 4,294,967,295 features");

  Postings out;
  out.starts.setZero(word_count() + 1);
  std::partial_sum(counts.begin(), counts.end(), out.starts.begin() + 1);
  out.images.resize(total);
  out.signatures.resize(total, kSignatureLongs);
  out.frames.resize(total, PackedFrame::kValues);
  Array<Index> ends(word_count());
  parallel_chunks(word_count(), kWordsAtOnce, [&](Index begin, Index end) {
    for (Index word = begin; word < end; ++word) {
      Index at = out.starts[word];
      for (Index i = start(word); i < start(word + 1); ++i) {
        if (numbers[image(i)] < 0) continue;
        out.images[at] = numbers[image(i)];
        std::copy_n(signature(i), kSignatureLongs, &out.signatures(at, 0));
        std::copy_n(frames_.row(i).data(), PackedFrame::kValues, &out.frames(at++, 0));
      }
      ends[word] = at;
    }
  });
  for (Index n = 0; n < std::ssize(added); ++n, ++next_number) {
    checkpoint();
    const FeatureView& features = added[n];
    for (Index i = 0; i < features.count(); ++i) {
      const Index at = ends[features.words(i, 0)]++;
      out.images[at] = next_number;
      std::copy_n(features.signatures.row(i).data(), kSignatureLongs, &out.signatures(at, 0));
      PackedFrame::pack(frame_at(features.frames, i), {sizes(n, 0), sizes(n, 1)},
                        &out.frames(at, 0));
    }
  }
  weigh(out, next_number);
  return out;
}

Features InvertedFile::features_of(std::span<const Index> images) const {
  std::vector<std::uint8_t> is_wanted(image_count());
  for (const Index number : images) {
    require(number >= 0 && number < image_count(), "there is no such image");
    is_wanted[number] = true;
  }
  std::vector<std::vector<std::pair<Index, Index>>> found(divide_up(word_count(), kWordsAtOnce));
  parallel_chunks(word_count(), kWordsAtOnce, [&](Index begin, Index end) {
    for (Index word = begin; word < end; ++word) {
      for (Index i = start(word), last = start(word + 1); i < last; ++i) {
        if (is_wanted[image(i)]) found[begin / kWordsAtOnce].emplace_back(word, i);
      }
    }
  });
  Index count = 0, row = 0;
  for (const auto& part : found) count += std::ssize(part);
  Features out{Matrix<Index>(count, 1), Matrix<std::uint64_t>(count, kSignatureLongs),
               Matrix<float>(count, 4), Array<Index>(count)};
  for (const auto& part : found) {
    for (const auto& [word, i] : part) {
      const Frame at = frame(i, out.images[row] = image(i));
      out.words(row, 0) = word;
      out.signatures.row(row) = signatures_.row(i);
      out.frames.row(row++) << at.x, at.y, at.scale, at.angle;
    }
  }
  return out;
}

}  // namespace sightkit
