#include "sightkit/segment/confusion.h"

#include "sightkit/parallel/pool.h"
#include "sightkit/simd/vector.h"

namespace sightkit {

Matrix<Index> count_confusion(const LabelMaps& truth, const LabelMaps& predicted) {
  require(truth.size() == predicted.size(), "each true map needs a predicted one");
  constexpr Index kWord = 8;
  const auto changes = [](const std::uint8_t* at) {
    return simd::load_as<std::uint64_t>(at) ^ simd::load_as<std::uint64_t>(at + 1);
  };
  Matrix<Index> counts = Matrix<Index>::Zero(256, 256);
  for (std::size_t map = 0; map < truth.size(); ++map) {
    checkpoint();
    const std::uint8_t *a = truth[map].data(), *b = predicted[map].data();
    const Index size = truth[map].size();
    require(predicted[map].size() == size, "the maps differ in size");
    Index i = 0;
    while (i + kWord < size) {
      const Index first = i;
      while (i + kWord < size && !(changes(a + i) | changes(b + i))) i += kWord;
      counts(a[first], b[first]) += i - first;
      for (const Index end = std::min(size, i + kWord); i < end; ++i) ++counts(a[i], b[i]);
    }
    for (; i < size; ++i) ++counts(a[i], b[i]);
  }
  return counts;
}

}  // namespace sightkit
