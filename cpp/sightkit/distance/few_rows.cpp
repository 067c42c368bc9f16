#include "sightkit/distance/few_rows.h"

#include <array>

#include "sightkit/simd/vector.h"

namespace sightkit {
namespace {

using simd::Doubles;

constexpr Index kLanes = simd::kLanes<double>, kChains = simd::kRegisters == 32 ? 4 : 2;
constexpr Index kGroup = kChains * kLanes, kValuesPerLane = 256;

using Sums = std::array<Doubles, kChains>;

// Row k of `columns` gets column k of a group of queries. The last query fills an unfull group.
template <class T>
void turn(const Rows& queries, Index first, double* columns) {
  const Index width = queries.width(), last = queries.count() - 1;
  const T* rows[kGroup];
  for (Index i = 0; i < kGroup; ++i) {
    rows[i] = static_cast<const T*>(queries[std::min(first + i, last)]);
  }
  if (width < kLanes) {
    for (Index k = 0; k < width; ++k) {
      for (Index i = 0; i < kGroup; ++i) columns[k * kGroup + i] = rows[i][k];
    }
    return;
  }
  for (Index i = 0; i < kGroup; i += kLanes) {
    for (Index next = 0; next < width; next += kLanes) {
      const Index k = std::min(next, width - kLanes);
      simd::transpose(
          [&](Index r) { return simd::load_doubles(rows[i + r] + k); },
          [&](Index c, Doubles values) { simd::store(columns + (k + c) * kGroup + i, values); });
    }
  }
}

// Calls use(first query, squares_to) for each group, where squares_to(j) is for base row j.
template <class Use>
void for_each_group(const Matrix<double>& base, const Rows& queries, Use use) {
  require(queries.width() == base.cols(), "the two sets of rows differ in width");
  Array<double> buffer(base.cols() * kGroup);
  double* const columns = buffer.data();
  for (Index first = 0; first < queries.count(); first += kGroup) {
    with_type(queries.element(), [&]<class T>(T) { turn<T>(queries, first, columns); });
    use(first, [&, width = base.cols(), values = base.data()](Index j) SIGHTKIT_INLINE {
      Sums sums{};
      for (Index k = 0; k < width; ++k) {
        SIGHTKIT_UNROLL
        for (Index c = 0; c < kChains; ++c) {
          const Doubles gap = simd::load(columns + k * kGroup + c * kLanes) - values[j * width + k];
          sums[c] += gap * gap;
        }
      }
      return sums;
    });
  }
}

}  // namespace

bool FewRows::suits(Index count, Index width) {
  return count * (width + 2) <= kValuesPerLane * kLanes;
}

template <class Real>
void FewRows::squares(const Rows& queries, Matrix<Real>& out) const {
  out.resize(base_.rows(), round_up(queries.count(), kGroup));
  for_each_group(base_, queries, [&](Index first, auto squares_to) {
    for (Index j = 0; j < base_.rows(); ++j) {
      const Sums sums = squares_to(j);
      for (Index c = 0; c < kChains; ++c)
        simd::store(&out(j, first + c * kLanes), simd::convert<Real>(sums[c]));
    }
  });
}

template void FewRows::squares(const Rows&, Matrix<float>&) const;
template void FewRows::squares(const Rows&, Matrix<double>&) const;

void FewRows::nearest(const Rows& queries, Index* ids, double* distances,
                      double* runners_up) const {
  for_each_group(base_, queries, [&](Index first, auto squares_to) {
    Sums best, second;
    best.fill(simd::broadcast(kInfinity<double>));
    second = best;
    std::array<simd::Longs, kChains> places{};
    for (Index j = 0; j < base_.rows(); ++j) {
      const Sums sums = squares_to(j);
      SIGHTKIT_UNROLL
      for (Index c = 0; c < kChains; ++c) {
        places[c] = sums[c] < best[c] ? simd::broadcast(j) : places[c];
        second[c] = simd::min(simd::max(sums[c], best[c]), second[c]);
        best[c] = simd::min(sums[c], best[c]);
      }
    }
    const auto put = [&](auto* out, Index at, auto values) SIGHTKIT_INLINE {
      if (at + kLanes <= queries.count()) return simd::store(out + at, values);
      for (Index i = at; i < queries.count(); ++i) out[i] = values[i - at];
    };
    SIGHTKIT_UNROLL
    for (Index c = 0; c < kChains; ++c) {
      put(ids, first + c * kLanes, places[c]);
      if (!distances) continue;
      put(distances, first + c * kLanes, simd::sqrt(best[c]));
      put(runners_up, first + c * kLanes, simd::sqrt(second[c]));
    }
  });
}

}  // namespace sightkit
