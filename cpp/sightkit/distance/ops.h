// What a register tile sums. Each operation names the type of the packed base (`Stored`) and of a
// query (`Operand`), the rows in a panel (`kWidth`) and the columns in a step (`kGroup`).
#pragma once

#include <limits>

#include "sightkit/rows.h"
#include "sightkit/simd/bytes.h"

namespace sightkit::ops {

// Products of signed 8-bit codes. The sums come out too large by `bias(sum of the query's codes)`.
struct CodeProduct {
  using Stored = std::uint8_t;
  using Operand = simd::DotOperand;
  using Sums = simd::Ints;
  static constexpr int kWidth = simd::kLanes<std::int32_t>, kGroup = simd::kDotGroup;
  static constexpr int kByteCentre = 128;  // A byte's code is its value less this.

  static void store_codes(const Operand* codes, Index count, Stored* stored) {
    for (Index i = 0; i < count; ++i) stored[i] = Stored(codes[i] + simd::kDotBias);
  }
  static std::int32_t bias(std::int32_t query_sum) { return simd::kDotBias * query_sum; }

  SIGHTKIT_INLINE static Sums load(const Stored* at) { return simd::load_codes(at); }
  SIGHTKIT_INLINE static Sums broadcast(const Operand* at) {
    return simd::broadcast(simd::load_as<std::int32_t>(at));
  }
  SIGHTKIT_INLINE static Sums add(Sums sums, Sums x, Sums y) { return simd::dot_add(sums, y, x); }
};

// Products of stored codes from 0 to 127 with signed ones, laid out alike on every instruction set.
struct SmallCodeProduct {
  using Stored = std::int8_t;
  using Operand = std::int8_t;
  using Sums = simd::Ints;
  static constexpr int kWidth = simd::kLanes<std::int32_t>, kGroup = 4;

  SIGHTKIT_INLINE static Sums load(const Stored* at) { return simd::load_as<Sums>(at); }
  SIGHTKIT_INLINE static Sums broadcast(const Operand* at) {
    return simd::broadcast(simd::load_as<std::int32_t>(at));
  }
  SIGHTKIT_INLINE static Sums add(Sums sums, Sums x, Sums y) {
    return simd::small_dot_add(sums, y, x);
  }
};

// The sum and the sum of squares of a row of codes.
struct CodeMoments {
  std::int32_t sum = 0, squares = 0;

  CodeMoments(const CodeProduct::Operand* codes, Index width) {
    for (Index i = 0; i < width; ++i) {
      sum += codes[i];
      squares += codes[i] * codes[i];
    }
  }
};

inline void code_bytes(const std::uint8_t* bytes, Index width, CodeProduct::Operand* codes) {
  for (Index i = 0; i < width; ++i) {
    codes[i] = CodeProduct::Operand(bytes[i] - CodeProduct::kByteCentre);
  }
}

struct OverWords {
  using Stored = std::uint8_t;
  using Operand = std::uint8_t;
  using Sums = simd::Longs;
  static constexpr int kWidth = simd::kLanes<std::int64_t>, kGroup = 8;

  SIGHTKIT_INLINE static Sums load(const Stored* at) { return simd::load_as<Sums>(at); }
  SIGHTKIT_INLINE static Sums broadcast(const Operand* at) {
    return simd::broadcast(simd::load_as<std::int64_t>(at));
  }
};

struct ByteDifference : OverWords {
  SIGHTKIT_INLINE static Sums add(Sums sums, Sums x, Sums y) {
    return sums + simd::byte_differences(x, y);
  }
};

struct DifferingBits : OverWords {
  SIGHTKIT_INLINE static Sums add(Sums sums, Sums x, Sums y) {
    return sums + simd::count_bits(x ^ y);
  }
};

template <class Real>
struct OverReals {
  using Stored = Real;
  using Operand = Real;
  using Sums = simd::Vector<Real>;
  static constexpr int kWidth = simd::kLanes<Real>, kGroup = 1;

  SIGHTKIT_INLINE static Sums load(const Real* at) { return simd::load(at); }
  SIGHTKIT_INLINE static Sums broadcast(const Real* at) { return simd::broadcast(*at); }
  // Joins the sums over two ranges of columns.
  SIGHTKIT_INLINE static Sums merge(Sums a, Sums b) { return a + b; }
};

template <class Real, class V = simd::Vector<Real>>
struct Product : OverReals<Real> {
  SIGHTKIT_INLINE static V add(V sums, V x, V y) { return sums + x * y; }
};

// Unlike |x|^2 + |y|^2 - 2 x.y, this loses nothing to an offset or between near rows.
template <class Real, class V = simd::Vector<Real>>
struct SquaredDifference : OverReals<Real> {
  SIGHTKIT_INLINE static V add(V sums, V x, V y) { return sums + (x - y) * (x - y); }
};

template <class Real, class V = simd::Vector<Real>>
struct AbsoluteDifference : OverReals<Real> {
  SIGHTKIT_INLINE static V add(V sums, V x, V y) { return sums + simd::abs(x - y); }
};

// Floats that are not negative order as their bits do, and integer comparisons have more ports.
template <class V, class Choose>
SIGHTKIT_INLINE inline V choose_by_bits(V a, V b, Choose choose) {
  if constexpr (std::is_same_v<V, simd::Floats> && simd::kBytes > 16) {
    return V(choose(simd::Ints(a), simd::Ints(b)));
  } else {
    return choose(a, b);
  }
}

template <class Real, class V = simd::Vector<Real>>
struct LargestDifference : OverReals<Real> {
  SIGHTKIT_INLINE static V merge(V a, V b) { return choose_by_bits(a, b, simd::max); }
  SIGHTKIT_INLINE static V add(V sums, V x, V y) { return merge(sums, simd::abs(x - y)); }
};

template <class Real, class V = simd::Vector<Real>>
struct Minimum : OverReals<Real> {
  SIGHTKIT_INLINE static V add(V sums, V x, V y) { return sums + choose_by_bits(x, y, simd::min); }
};

template <class Real, class V = simd::Vector<Real>>
struct ChiSquared : OverReals<Real> {
  SIGHTKIT_INLINE static V add(V sums, V x, V y) {
    return sums + (x - y) * ((x - y) / (x + std::numeric_limits<Real>::min() + y));
  }
};

}  // namespace sightkit::ops
