// Comparisons as the bits of a word, and the walk over those that are set.
#pragma once

#include <bit>

#include "sightkit/simd/vector.h"

namespace sightkit::simd {

// The bits of `Count` floats, from compare(i), which gives those of the register that starts at i.
template <int Count, class Compare>
SIGHTKIT_INLINE inline std::uint64_t joined_bits(Compare compare) {
  static_assert(Count <= 64 && Count % kLanes<float> == 0);
  std::uint64_t bits = 0;
  SIGHTKIT_UNROLL
  for (int i = 0; i < Count; i += kLanes<float>) bits |= std::uint64_t{compare(i)} << i;
  return bits;
}

// Calls visit(the place of a bit that is set), lowest first.
template <class Bits, class Visit>
SIGHTKIT_INLINE inline void for_each_bit(Bits bits, Visit visit) {
  for (; bits; bits &= bits - 1) visit(std::countr_zero(bits));
}

}  // namespace sightkit::simd
