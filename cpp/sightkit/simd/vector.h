// One register of any element type, on the vector extensions of GCC and Clang.
//
// Eigen serves wherever whole arrays are combined. Register tiles and scans need values that stay
// in registers and comparisons that give bits, which its public interface does not offer.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

#if defined(__SSE2__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#else
#error "sightkit needs an x86-64 or 64-bit Arm processor"
#endif

#define SIGHTKIT_INLINE __attribute__((always_inline))
#define SIGHTKIT_UNROLL _Pragma("GCC unroll 16")

namespace sightkit::simd {

#if defined(__AVX512F__)
inline constexpr int kBytes = 64, kRegisters = 32;
#elif defined(__AVX2__)
inline constexpr int kBytes = 32, kRegisters = 16;
#elif defined(__SSE2__)
inline constexpr int kBytes = 16, kRegisters = 16;
#else
inline constexpr int kBytes = 16, kRegisters = 32;
#endif

template <class T>
inline constexpr int kLanes = kBytes / sizeof(T);

template <class T, int Lanes>
struct VectorOf {
  typedef T type __attribute__((vector_size(Lanes * sizeof(T))));
};

template <class T, int Lanes = kLanes<T>>
using Vector = typename VectorOf<T, Lanes>::type;

using Floats = Vector<float>;
using Doubles = Vector<double>;
using Ints = Vector<std::int32_t>;
using Longs = Vector<std::int64_t>;

template <class V>
using LaneOf = std::remove_cvref_t<decltype(std::declval<V>()[0])>;
template <class V>
inline constexpr int kLanesOf = sizeof(V) / sizeof(LaneOf<V>);

template <class V>
SIGHTKIT_INLINE inline V load_as(const void* source) {
  V value;
  std::memcpy(&value, source, sizeof value);
  return value;
}

template <class T>
SIGHTKIT_INLINE inline Vector<T> load(const T* source) {
  return load_as<Vector<T>>(source);
}

template <class V>
SIGHTKIT_INLINE inline void store(LaneOf<V>* target, V value) {
  typedef LaneOf<V> Unaligned __attribute__((vector_size(sizeof(V)), aligned(sizeof(LaneOf<V>))));
  *reinterpret_cast<Unaligned*>(target) = value;
}

template <class T>
SIGHTKIT_INLINE inline Vector<T> broadcast(T value) {
  return value - Vector<T>{};  // Unlike adding zero, this keeps -0 and so costs nothing.
}

template <class T>
SIGHTKIT_INLINE inline Vector<T> lane_numbers() {
  return []<int... I>(std::integer_sequence<int, I...>) SIGHTKIT_INLINE {
    return Vector<T>{I...};
  }(std::make_integer_sequence<int, kLanes<T>>{});
}

template <class T, class V>
SIGHTKIT_INLINE inline auto convert(V value) {
  return __builtin_convertvector(value, Vector<T, kLanesOf<V>>);
}

// A register of doubles, widened from `source`.
template <class T>
SIGHTKIT_INLINE inline Doubles load_doubles(const T* source) {
  constexpr bool kIsByte = sizeof(T) == 1, kIsFloat = sizeof(T) == 4;
#if defined(__AVX512F__)
  if constexpr (kIsByte) {
    const __m128i bytes = _mm_loadu_si64(source);
    return _mm512_cvtepi64_pd(std::is_signed_v<T> ? _mm512_cvtepi8_epi64(bytes)
                                                  : _mm512_cvtepu8_epi64(bytes));
  }
  if constexpr (kIsFloat) return _mm512_cvtps_pd(load_as<__m256>(source));
#elif defined(__AVX2__)
  if constexpr (kIsByte) {
    const __m128i bytes = _mm_cvtsi32_si128(load_as<int>(source));
    return _mm256_cvtepi32_pd(std::is_signed_v<T> ? _mm_cvtepi8_epi32(bytes)
                                                  : _mm_cvtepu8_epi32(bytes));
  }
  if constexpr (kIsFloat) return _mm256_cvtps_pd(load_as<__m128>(source));
#else
  if constexpr (kIsByte || kIsFloat) return Doubles{double(source[0]), double(source[1])};
#endif
  if constexpr (!kIsByte && !kIsFloat) return load(source);
}

// A register of floats, widened from bytes.
inline constexpr auto load_floats = [](const std::uint8_t* source) SIGHTKIT_INLINE -> Floats {
#if defined(__AVX512F__)
  return _mm512_cvtepi32_ps(_mm512_cvtepu8_epi32(load_as<__m128i>(source)));
#elif defined(__AVX2__)
  return _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_loadu_si64(source)));
#else
  return convert<float>(convert<std::int32_t>(load_as<Vector<std::uint8_t, 4>>(source)));
#endif
};

// Lane i is values[places[i]]. Two registers of values are read, and the places lie in those.
SIGHTKIT_INLINE inline Floats pick(const float* values, Ints places) {
#if defined(__AVX512F__)
  return _mm512_permutex2var_ps(load(values), __m512i(places), load(values + 16));
#elif defined(__AVX2__)
  const Floats low = _mm256_permutevar8x32_ps(load(values), __m256i(places));
  return places < 8 ? low : Floats(_mm256_permutevar8x32_ps(load(values + 8), __m256i(places)));
#else
  return Floats{values[places[0]], values[places[1]], values[places[2]], values[places[3]]};
#endif
}

// Every second lane of `a` and then of `b`, from lane `First`.
template <int First, class V>
SIGHTKIT_INLINE inline V every_second(V a, V b) {
  return [&]<int... I>(std::integer_sequence<int, I...>) SIGHTKIT_INLINE {
    return __builtin_shufflevector(a, b, (2 * I + First)...);
  }(std::make_integer_sequence<int, kLanesOf<V>>{});
}

// Runs of `Run` lanes from `a` and `b` in turn, from one half of each group of `Group` lanes.
template <int Half, int Run, int Group, class V>
SIGHTKIT_INLINE inline V interleave_runs(V a, V b) {
  return [&]<int... I>(std::integer_sequence<int, I...>) SIGHTKIT_INLINE {
    return __builtin_shufflevector(
        a, b,
        (I / Group * Group + Half * Group / 2 + I % Group / Run / 2 * Run + I % Run +
         I / Run % 2 * kLanesOf<V>)...);
  }(std::make_integer_sequence<int, kLanesOf<V>>{});
}

// The lanes of `a` and `b` in turn, from their lower halves or their upper ones.
template <int Half, class V>
SIGHTKIT_INLINE inline V interleave(V a, V b) {
  return interleave_runs<Half, 1, kLanesOf<V>>(a, b);
}

// Transposes each square of runs that a group holds in rows `Run` apart.
template <int Run, int Group, class V>
SIGHTKIT_INLINE inline void transpose_runs(V* rows) {
  constexpr int kSide = Group / Run;
  SIGHTKIT_UNROLL for (int square = 0; square < kLanesOf<V> / kSide; ++square) {
    V* first = rows + square / Run * Group + square % Run;
    SIGHTKIT_UNROLL for (int done = 1; done < kSide; done *= 2) {
      V old[kSide];
      SIGHTKIT_UNROLL for (int i = 0; i < kSide; ++i) old[i] = first[i * Run];
      SIGHTKIT_UNROLL for (int i = 0; i < kSide / 2; ++i) {
        first[2 * i * Run] = interleave_runs<0, Run, Group>(old[i], old[i + kSide / 2]);
        first[(2 * i + 1) * Run] = interleave_runs<1, Run, Group>(old[i], old[i + kSide / 2]);
      }
    }
  }
}

// Calls put(i, column i) for the square whose row i is get(i). Shuffles within 16 bytes are the
// cheapest, so those squares are turned first.
template <class Get, class Put>
SIGHTKIT_INLINE inline void transpose(Get get, Put put) {
  using V = decltype(get(0));
  constexpr int kCount = kLanesOf<V>, kNear = std::min<int>(kCount, 16 / sizeof(LaneOf<V>));
  V rows[kCount];
  SIGHTKIT_UNROLL for (int i = 0; i < kCount; ++i) rows[i] = get(i);
  transpose_runs<1, kNear>(rows);
  if constexpr (kCount > kNear) transpose_runs<kNear, kCount>(rows);
  SIGHTKIT_UNROLL for (int i = 0; i < kCount; ++i) put(i, rows[i]);
}

// The next four take scalars too, so that one formula serves a loop and its remainder.
inline constexpr auto min = [](auto a, auto b) SIGHTKIT_INLINE {
#if defined(__AVX512F__)
  if constexpr (std::is_same_v<decltype(a), Floats>) return Floats(_mm512_min_ps(a, b));
  if constexpr (std::is_same_v<decltype(a), Doubles>) return Doubles(_mm512_min_pd(a, b));
#endif
  return a < b ? a : b;
};

inline constexpr auto max = [](auto a, auto b) SIGHTKIT_INLINE {
#if defined(__AVX512F__)
  if constexpr (std::is_same_v<decltype(a), Floats>) return Floats(_mm512_max_ps(a, b));
  if constexpr (std::is_same_v<decltype(a), Doubles>) return Doubles(_mm512_max_pd(a, b));
#endif
  return a > b ? a : b;
};

template <class V>
SIGHTKIT_INLINE inline V abs(V value) {
  if constexpr (std::is_arithmetic_v<V>) {
    return __builtin_fabs(value);
  } else {
    using Bits = decltype(value < value);
    return V(Bits(value) & ~Bits(-V{}));
  }
}

SIGHTKIT_INLINE inline double sqrt(double value) { return __builtin_sqrt(value); }
#if defined(__AVX512F__)
SIGHTKIT_INLINE inline Floats sqrt(Floats value) { return _mm512_sqrt_ps(value); }
SIGHTKIT_INLINE inline Doubles sqrt(Doubles value) { return _mm512_sqrt_pd(value); }
#elif defined(__AVX2__)
SIGHTKIT_INLINE inline Floats sqrt(Floats value) { return _mm256_sqrt_ps(value); }
SIGHTKIT_INLINE inline Doubles sqrt(Doubles value) { return _mm256_sqrt_pd(value); }
#elif defined(__SSE2__)
SIGHTKIT_INLINE inline Floats sqrt(Floats value) { return _mm_sqrt_ps(value); }
SIGHTKIT_INLINE inline Doubles sqrt(Doubles value) { return _mm_sqrt_pd(value); }
#else
SIGHTKIT_INLINE inline Floats sqrt(Floats value) { return vsqrtq_f32(value); }
SIGHTKIT_INLINE inline Doubles sqrt(Doubles value) { return vsqrtq_f64(value); }
#endif

// Folds the lanes into one value, by halves.
template <class V, class Combine>
SIGHTKIT_INLINE inline LaneOf<V> reduce(V value, Combine combine) {
  constexpr int kHalf = kLanesOf<V> / 2;
  if constexpr (kHalf == 1) {
    return combine(value[0], value[1]);
  } else {
    return [&]<int... I>(std::integer_sequence<int, I...>) SIGHTKIT_INLINE {
      return reduce(combine(__builtin_shufflevector(value, value, I...),
                            __builtin_shufflevector(value, value, (I + kHalf)...)),
                    combine);
    }(std::make_integer_sequence<int, kHalf>{});
  }
}

// Lane i is the fold of values[i]. There are as many values as lanes, and they are overwritten.
template <class V, class Combine>
SIGHTKIT_INLINE inline V reduce_each(V* values, Combine combine) {
  SIGHTKIT_UNROLL for (int count = kLanesOf<V> / 2; count > 0; count /= 2) {
    SIGHTKIT_UNROLL for (int i = 0; i < count; ++i) {
      const V a = values[2 * i], b = values[2 * i + 1];
      values[i] = combine(every_second<0>(a, b), every_second<1>(a, b));
    }
  }
  return values[0];
}

inline constexpr auto add = [](auto a, auto b) SIGHTKIT_INLINE { return a + b; };

// Bit i is set where a[i] <= b[i].
SIGHTKIT_INLINE inline std::uint32_t bits_at_most(Floats a, Floats b) {
#if defined(__AVX512F__)
  return _mm512_cmp_ps_mask(a, b, _CMP_LE_OQ);
#elif defined(__AVX2__)
  return _mm256_movemask_ps(Floats(a <= b));
#elif defined(__SSE2__)
  return _mm_movemask_ps(Floats(a <= b));
#else
  return vaddvq_u32(uint32x4_t(a <= b) & uint32x4_t{1, 2, 4, 8});
#endif
}

}  // namespace sightkit::simd
