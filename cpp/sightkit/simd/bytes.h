// Arithmetic on bytes: the 8-bit dot product, the sum of absolute differences, and bit counts.
#pragma once

#include "sightkit/simd/vector.h"

namespace sightkit::simd {

// Stores each lane as a narrower integer, which must be able to hold it.
template <class T>
SIGHTKIT_INLINE inline void store_narrowed(T* target, Ints values) {
#if defined(__AVX2__) && !defined(__AVX512F__)
  const __m256i all = __m256i(values);
  const __m128i words =
      _mm_packs_epi32(_mm256_castsi256_si128(all), _mm256_extracti128_si256(all, 1));
  if constexpr (sizeof(T) == 2) {
    std::memcpy(target, &words, sizeof words);
  } else {
    _mm_storeu_si64(target, std::is_signed_v<T> ? _mm_packs_epi16(words, words)
                                                : _mm_packus_epi16(words, words));
  }
#else
  store(target, convert<T>(values));
#endif
}

// The dot product multiplies signed 8-bit codes. Each 32-bit lane sums `kDotGroup` products of a
// stored code and a `DotOperand`. x86 wants one side unsigned, so there a code is stored with
// `kDotBias` added, and the caller takes the bias times the sum of its operands off again.
#if defined(__AVX512VNNI__) || defined(__AVXVNNI__) || defined(__ARM_FEATURE_DOTPROD)

using DotOperand = std::int8_t;
inline constexpr int kDotGroup = 4;

SIGHTKIT_INLINE inline Ints load_codes(const std::uint8_t* codes) { return load_as<Ints>(codes); }

#if defined(__ARM_FEATURE_DOTPROD)
inline constexpr int kDotBias = 0;
#else
inline constexpr int kDotBias = 128;
#endif

SIGHTKIT_INLINE inline Ints dot_add(Ints sums, Ints codes, Ints operands) {
#if defined(__AVX512VNNI__)
  return Ints(_mm512_dpbusd_epi32(__m512i(sums), __m512i(codes), __m512i(operands)));
#elif defined(__AVXVNNI__)
  return Ints(_mm256_dpbusd_avx_epi32(__m256i(sums), __m256i(codes), __m256i(operands)));
#else
  return Ints(vdotq_s32(int32x4_t(sums), int8x16_t(codes), int8x16_t(operands)));
#endif
}

#else

// Without the instruction, codes are widened to 16 bits as they load: `maddubs` would saturate.
using DotOperand = std::int16_t;
inline constexpr int kDotGroup = 2, kDotBias = 128;

SIGHTKIT_INLINE inline Ints load_codes(const std::uint8_t* codes) {
#if defined(__AVX512F__)
  return Ints(_mm512_cvtepu8_epi16(load_as<__m256i>(codes)));
#elif defined(__AVX2__)
  return Ints(_mm256_cvtepu8_epi16(load_as<__m128i>(codes)));
#elif defined(__SSE2__)
  return Ints(_mm_unpacklo_epi8(_mm_loadu_si64(codes), _mm_setzero_si128()));
#else
  return Ints(vmovl_u8(vld1_u8(codes)));
#endif
}

SIGHTKIT_INLINE inline Ints dot_add(Ints sums, Ints codes, Ints operands) {
#if defined(__AVX512F__)
  return sums + Ints(_mm512_madd_epi16(__m512i(codes), __m512i(operands)));
#elif defined(__AVX2__)
  return sums + Ints(_mm256_madd_epi16(__m256i(codes), __m256i(operands)));
#elif defined(__SSE2__)
  return sums + Ints(_mm_madd_epi16(__m128i(codes), __m128i(operands)));
#else
  const int16x8_t a = int16x8_t(codes), b = int16x8_t(operands);
  return sums + Ints(vpaddq_s32(vmull_s16(vget_low_s16(a), vget_low_s16(b)), vmull_high_s16(a, b)));
#endif
}

#endif

// As `dot_add`, but of four codes from 0 to 127 on every instruction set. Those need no bias, and
// cannot saturate a pair of products.
SIGHTKIT_INLINE inline Ints small_dot_add(Ints sums, Ints codes, Ints operands) {
#if defined(__AVX512VNNI__) || defined(__AVXVNNI__) || defined(__ARM_FEATURE_DOTPROD)
  return dot_add(sums, codes, operands);
#elif defined(__AVX2__) && !defined(__AVX512F__)
  const auto pairs = Ints(_mm256_maddubs_epi16(__m256i(codes), __m256i(operands)));
  return dot_add(sums, pairs, broadcast(0x10001));
#else
  const auto a = Vector<std::int16_t>(codes), b = Vector<std::int16_t>(operands);
  return dot_add(dot_add(sums, Ints(a & 0xff), Ints(b << 8 >> 8)), Ints(a >> 8), Ints(b >> 8));
#endif
}

// Each lane: the sum of |a - b| over its eight bytes.
SIGHTKIT_INLINE inline Longs byte_differences(Longs a, Longs b) {
#if defined(__AVX512F__)
  return Longs(_mm512_sad_epu8(__m512i(a), __m512i(b)));
#elif defined(__AVX2__)
  return Longs(_mm256_sad_epu8(__m256i(a), __m256i(b)));
#elif defined(__SSE2__)
  return Longs(_mm_sad_epu8(__m128i(a), __m128i(b)));
#else
  return Longs(vpaddlq_u32(vpaddlq_u16(vpaddlq_u8(vabdq_u8(uint8x16_t(a), uint8x16_t(b))))));
#endif
}

// Each lane: the number of its bits that are set.
SIGHTKIT_INLINE inline Longs count_bits(Longs words) {
#if defined(__AVX2__)
  const auto look_up = [](Longs nibbles) SIGHTKIT_INLINE {
    const __m128i table = _mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4);
    nibbles &= 0x0f0f0f0f0f0f0f0f;
#if defined(__AVX512F__)
    return Longs(_mm512_shuffle_epi8(_mm512_broadcast_i32x4(table), __m512i(nibbles)));
#else
    return Longs(_mm256_shuffle_epi8(_mm256_broadcastsi128_si256(table), __m256i(nibbles)));
#endif
  };
  const Longs per_byte = look_up(words) + look_up(Longs(Vector<std::uint64_t>(words) >> 4));
#elif defined(__SSE2__)
  auto bits = Vector<std::uint64_t>(words);
  bits -= (bits >> 1) & 0x5555555555555555;
  bits = (bits & 0x3333333333333333) + ((bits >> 2) & 0x3333333333333333);
  const Longs per_byte = Longs((bits + (bits >> 4)) & 0x0f0f0f0f0f0f0f0f);
#else
  const Longs per_byte = Longs(vcntq_u8(uint8x16_t(words)));
#endif
  return byte_differences(per_byte, Longs{});
}

}  // namespace sightkit::simd
