#include "sightkit/retrieve/signatures.h"

#include "sightkit/parallel/pool.h"
#include "sightkit/simd/vector.h"

namespace sightkit {
namespace {

constexpr Index kRowsAtOnce = 192, kLanes = simd::kLanes<float>;

std::uint64_t sides(const float* values, const float* thresholds) {
  std::uint64_t bits = 0;
  for (Index i = 0; i < 64; i += kLanes) {
    bits |= std::uint64_t{simd::bits_at_most(simd::load(thresholds + i), simd::load(values + i))}
            << i;
  }
  return bits;
}

}  // namespace

Signer::Signer(const MatrixView<float>& directions, const Rows& origins)
    : directions_(directions.transpose()), thresholds_(origins.count(), kSignatureBits) {
  require(directions.rows() == kSignatureBits && directions.cols() == origins.width() &&
              origins.count() > 0,
          "the signatures' directions do not fit the vocabulary");
  centre_ = origins.slice(0, 1).to_matrix<float>();
  parallel_chunks(origins.count(), kRowsAtOnce, [&](Index begin, Index end) {
    thresholds_.middleRows(begin, end - begin) = project(origins.slice(begin, end));
  });
}

Matrix<float> Signer::project(const Rows& rows) const {
  Matrix<float> centred = rows.to_matrix<float>();
  centred.rowwise() -= centre_;
  return centred * directions_;
}

Matrix<std::uint64_t> Signer::sign(const Rows& descriptors, const MatrixView<Index>& words) const {
  require(descriptors.width() == directions_.rows() && words.rows() == descriptors.count(),
          "each descriptor needs the vocabulary's length, and a row of words");
  require((words.array() >= 0 && words.array() < thresholds_.rows()).all(),
          "a word is not in the vocabulary");
  Matrix<std::uint64_t> signatures(words.rows(), words.cols() * kSignatureLongs);
  parallel_chunks(words.rows(), kRowsAtOnce, [&](Index begin, Index end) {
    const Matrix<float> values = project(descriptors.slice(begin, end));
    for (Index i = begin; i < end; ++i) {
      for (Index j = 0; j < signatures.cols(); ++j) {
        const Index word = words(i, j / kSignatureLongs), first = j % kSignatureLongs * 64;
        signatures(i, j) = sides(&values(i - begin, first), &thresholds_(word, first));
      }
    }
  });
  return signatures;
}

}  // namespace sightkit
