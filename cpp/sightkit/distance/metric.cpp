#include "sightkit/distance/metric.h"

#include <array>
#include <bit>
#include <cfloat>
#include <cmath>

#include "sightkit/simd/vector.h"

namespace sightkit {
namespace {

using simd::Doubles;

constexpr int kLanes = simd::kLanes<double>, kChains = 2;

// Runs step(totals, x[i], y[i]) over both rows, on whole registers and then on the remainder.
template <int N, class X, class Y, class Step, class Combine = decltype(simd::add)>
SIGHTKIT_INLINE inline std::array<double, N> fold(const X* x, const Y* y, Index width, Step step,
                                                  Combine combine = {}) {
  std::array<double, N> totals{};
  Index i = 0;
  if (width >= kLanes) {
    Doubles chains[kChains][N] = {};
    const auto advance = [&](int chain) SIGHTKIT_INLINE {
      step(chains[chain], simd::load_doubles(x + i), simd::load_doubles(y + i));
      i += kLanes;
    };
    while (i + kChains * kLanes <= width) {
      SIGHTKIT_UNROLL
      for (int chain = 0; chain < kChains; ++chain) advance(chain);
    }
    while (i + kLanes <= width) advance(0);
    SIGHTKIT_UNROLL
    for (int n = 0; n < N; ++n) {
      SIGHTKIT_UNROLL
      for (int chain = 1; chain < kChains; ++chain) {
        chains[0][n] = combine(chains[0][n], chains[chain][n]);
      }
      totals[n] = simd::reduce(chains[0][n], combine);
    }
  }
  // The constant bound keeps the compiler from vectorising the remainder again.
  for (int k = 0; k < kLanes - 1 && i < width; ++k, ++i) {
    step(totals.data(), double(x[i]), double(y[i]));
  }
  return totals;
}

// The sum of term(x[i] - y[i]) over two rows of bytes, in integers.
template <class Term>
double sum_over_bytes(const std::uint8_t* x, const std::uint8_t* y, Index width, Term term) {
  constexpr Index kRun = 1 << 15;  // 255^2 times this still fits in 32 bits.
  Index total = 0;
  for (Index start = 0; start < width; start += kRun) {
    int run = 0;
    for (Index i = start; i < std::min(width, start + kRun); ++i) run += term(x[i] - y[i]);
    total += run;
  }
  return double(total);
}

template <class X, class Y>
double chebyshev(const X* x, const Y* y, Index width) {
  const auto step = [](auto* t, auto a, auto b) { *t = simd::max(*t, simd::abs(a - b)); };
  return fold<1>(x, y, width, step, simd::max)[0];
}

// The sum of values^p. Whole powers multiply, which keeps ties between integer rows exact.
double sum_of_powers(double* values, Index count, double p) {
  constexpr double kLargestWholePower = 16;
  const auto base = as_array(values, count);
  if (p != std::floor(p) || p > kLargestWholePower) {
    return (base > 0).select((base.max(DBL_MIN).log() * p).exp(), 0).sum();
  }
  return fold<1>(values, values, count, [p](auto* t, auto a, auto) {
    auto power = a;
    for (int k = 1; k < int(p); ++k) power *= a;
    *t += power;
  })[0];
}

template <class X, class Y>
double minkowski(const X* x, const Y* y, Index width, double p) {
  const auto in_units_of = [&](double unit) {
    constexpr Index kRun = 256;
    double gaps[kRun], total = 0;
    for (Index start = 0; start < width; start += kRun) {
      const Index count = std::min(kRun, width - start);
      for (Index i = 0; i < count; ++i) {
        gaps[i] = std::abs(double(x[start + i]) - double(y[start + i]));
      }
      if (unit != 1) as_array(gaps, count) /= unit;
      total += sum_of_powers(gaps, count, p);
    }
    return total;
  };
  constexpr double kSafeRange = 1e280;
  const double plain = in_units_of(1);
  if (plain > 1 / kSafeRange && plain < kSafeRange) return std::pow(plain, 1 / p);
  const double largest = chebyshev(x, y, width);  // A large p leaves the range of a double.
  if (largest == 0 || std::isinf(largest)) return largest;
  return largest * std::pow(in_units_of(largest), 1 / p);
}

template <class X, class Y>
double cosine(const X* x, const Y* y, Index width) {
  const auto [xy, xx, yy] = fold<3>(x, y, width, [](auto* t, auto a, auto b) {
    t[0] += a * b;
    t[1] += a * a;
    t[2] += b * b;
  });
  // One root of the product is exact for equal rows, but has half the range.
  const double norms = std::isnormal(xx * yy) ? std::sqrt(xx * yy) : std::sqrt(xx) * std::sqrt(yy);
  return norms > 0 ? std::clamp(1 - xy / norms, 0.0, 2.0) : 1.0;
}

template <MetricKind Kind, class X, class Y>
double distance(const void* from, const void* to, Index width, double p) {
  using enum MetricKind;
  const auto* x = static_cast<const X*>(from);
  const auto* y = static_cast<const Y*>(to);
  const auto sum = [&](auto term) SIGHTKIT_INLINE {
    return fold<1>(x, y, width, [=](auto* t, auto a, auto b) { *t += term(a, b); })[0];
  };
  constexpr bool kBytes = sizeof(X) == 1 && sizeof(Y) == 1;
  if constexpr (Kind == euclidean && kBytes) {
    return std::sqrt(sum_over_bytes(x, y, width, [](std::int16_t gap) { return gap * gap; }));
  } else if constexpr (Kind == euclidean) {
    return std::sqrt(sum([](auto a, auto b) { return (a - b) * (a - b); }));
  } else if constexpr (Kind == manhattan && kBytes) {
    return sum_over_bytes(x, y, width, [](int gap) { return std::abs(gap); });
  } else if constexpr (Kind == manhattan) {
    return sum([](auto a, auto b) { return simd::abs(a - b); });
  } else if constexpr (Kind == chebyshev) {
    return sightkit::chebyshev(x, y, width);
  } else if constexpr (Kind == minkowski) {
    return sightkit::minkowski(x, y, width, p);
  } else if constexpr (Kind == cosine) {
    return sightkit::cosine(x, y, width);
  } else if constexpr (Kind == inner_product) {
    return 0 - sum([](auto a, auto b) { return a * b; });
  } else if constexpr (Kind == chi2) {
    return sum([](auto a, auto b) { return (a - b) * ((a - b) / (a + DBL_MIN + b)); });
  } else if constexpr (Kind == intersection) {
    const auto [gaps, excess] = fold<2>(x, y, width, [](auto* t, auto a, auto b) {
      t[0] += simd::abs(a - b);
      t[1] += a - b;
    });
    return (gaps + std::abs(excess)) / 2;
  } else {
    return std::sqrt(0.5 * sum([](auto a, auto b) {
                       const auto gap = simd::sqrt(a) - simd::sqrt(b);
                       return gap * gap;
                     }));
  }
}

double differing_bits(const void* from, const void* to, Index width, double) {
  const auto* x = static_cast<const std::uint8_t*>(from);
  const auto* y = static_cast<const std::uint8_t*>(to);
  Index total = 0, i = 0;
  for (; i + 8 <= width; i += 8) {
    total +=
        std::popcount(simd::load_as<std::uint64_t>(x + i) ^ simd::load_as<std::uint64_t>(y + i));
  }
  for (; i < width; ++i) total += std::popcount(std::uint8_t(x[i] ^ y[i]));
  return double(total);
}

template <class X, class Y>
auto function_for(MetricKind kind) -> double (*)(const void*, const void*, Index, double) {
  switch (kind) {
    case MetricKind::euclidean:
      return distance<MetricKind::euclidean, X, Y>;
    case MetricKind::manhattan:
      return distance<MetricKind::manhattan, X, Y>;
    case MetricKind::chebyshev:
      return distance<MetricKind::chebyshev, X, Y>;
    case MetricKind::minkowski:
      return distance<MetricKind::minkowski, X, Y>;
    case MetricKind::cosine:
      return distance<MetricKind::cosine, X, Y>;
    case MetricKind::inner_product:
      return distance<MetricKind::inner_product, X, Y>;
    case MetricKind::chi2:
      return distance<MetricKind::chi2, X, Y>;
    case MetricKind::intersection:
      return distance<MetricKind::intersection, X, Y>;
    case MetricKind::hellinger:
      return distance<MetricKind::hellinger, X, Y>;
    case MetricKind::hamming_bits:
      require(sizeof(X) == 1 && sizeof(Y) == 1, "hamming_bits needs rows of uint8");
      return differing_bits;
  }
  throw std::invalid_argument("unknown metric");
}

// R x C distances at once. Each adds its terms in the order of `fold`, and so has the same bits.
template <int R, int C, class X, class Y>
SIGHTKIT_INLINE inline void euclidean_tile(const X* const* x, const Y* const* y, Index width,
                                           double* out, Index stride) {
  Doubles chains[kChains][R][C] = {};
  Index i = 0;
  const auto advance = [&](int chain) SIGHTKIT_INLINE {
    SIGHTKIT_UNROLL
    for (int r = 0; r < R; ++r) {
      SIGHTKIT_UNROLL
      for (int c = 0; c < C; ++c) {
        const Doubles gap = simd::load_doubles(x[r] + i) - simd::load_doubles(y[c] + i);
        chains[chain][r][c] += gap * gap;
      }
    }
    i += kLanes;
  };
  while (i + kChains * kLanes <= width) advance(0), advance(1);
  if (i + kLanes <= width) advance(0);
  SIGHTKIT_UNROLL
  for (int r = 0; r < R; ++r) {
    SIGHTKIT_UNROLL
    for (int c = 0; c < C; ++c) {
      out[r * stride + c] =
          width < kLanes ? 0 : simd::reduce(chains[0][r][c] + chains[1][r][c], simd::add);
    }
  }
  for (; i < width; ++i) {
    for (int r = 0; r < R; ++r) {
      for (int c = 0; c < C; ++c) {
        const double gap = double(x[r][i]) - double(y[c][i]);
        out[r * stride + c] += gap * gap;
      }
    }
  }
}

template <class X, class Y>
void euclidean_group(const void* from, const void* const* to, Index width, double* out) {
  constexpr int kGroup = ExactDistance::kGroup;
  const auto* x = static_cast<const X*>(from);
  const Y* y[kGroup];
  for (int c = 0; c < kGroup; ++c) y[c] = static_cast<const Y*>(to[c]);
  euclidean_tile<1, kGroup>(&x, y, width, out, 0);
  for (int c = 0; c < kGroup; ++c) out[c] = std::sqrt(out[c]);
}

// The squares for all pairs, in a matrix with room for whole tiles.
template <class T>
Matrix<double> squares_by_tile(const Rows& x, const Rows& y) {
  constexpr int R = simd::kRegisters == 32 ? 3 : 2, C = simd::kRegisters == 32 ? 4 : 2;
  constexpr Index kBlockValues = 1 << 15;
  const Index block = round_up(divide_up(kBlockValues, y.width()), 2 * C);
  const auto point_at = [](auto& pointers, const Rows& rows, Index first) {
    for (const T*& row : pointers) row = rows.row<T>(std::min(first++, rows.count() - 1)).data();
  };
  Matrix<double> squares(round_up(x.count(), R), round_up(y.count(), C));
  for (Index first = 0; first < y.count(); first += block) {
    for (Index i = 0; i < x.count(); i += R) {
      for (Index j = first; j < std::min(y.count(), first + block); j += C) {
        const T *left[R], *right[C];
        point_at(left, x, i);
        point_at(right, y, j);
        euclidean_tile<R, C>(left, right, y.width(), &squares(i, j), squares.cols());
      }
    }
  }
  return squares;
}

}  // namespace

Matrix<double> exact_euclidean(const Rows& x, const Rows& y) {
  require(x.width() == y.width(), "the two sets of rows differ in width");
  // Widening in the tile costs instructions, but halves what wide rows take of the cache.
  constexpr Index kWide = 1024;
  const bool are_floats = x.element() == Element::float32 && y.element() == Element::float32;
  const Matrix<double> squares =
      are_floats && x.width() >= kWide
          ? squares_by_tile<float>(x, y)
          : squares_by_tile<double>(x.to_matrix<double>(), y.to_matrix<double>());
  return squares.topLeftCorner(x.count(), y.count()).unaryExpr(kRoot);
}

ExactDistance::ExactDistance(Metric metric, const Rows& from, const Rows& to)
    : width_(from.width()), p_(metric.p) {
  require(from.width() == to.width(), "the two sets of rows differ in width");
  require(metric.p >= 1, "p must be at least 1");
  with_type(from.element(), [&]<class X>(X) {
    with_type(to.element(), [&]<class Y>(Y) {
      function_ = function_for<X, Y>(metric.kind);
      if constexpr (sizeof(X) > 1 || sizeof(Y) > 1) {
        if (metric.kind == MetricKind::euclidean) group_function_ = euclidean_group<X, Y>;
      }
    });
  });
}

}  // namespace sightkit
