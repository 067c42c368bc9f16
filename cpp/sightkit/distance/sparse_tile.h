// The register tile for queries that are mostly zeros and never negative: it skips their zeros.
#pragma once

#include <vector>

#include "sightkit/distance/tile.h"
#include "sightkit/simd/bits.h"

namespace sightkit {

// Writes the places of the values that are not zero, and returns their number. May write one more.
template <class Real>
Index list_non_zeros(const Real* values, Index width, std::uint16_t* places) {
  Index count = 0, k = 0;
  if constexpr (std::is_same_v<Real, float>) {
    for (; k + 64 <= width; k += 64) {
      const std::uint64_t zeros = simd::joined_bits<64>([&](int at) SIGHTKIT_INLINE {
        return simd::bits_at_most(simd::load(values + k + at), simd::Floats{});
      });
      simd::for_each_bit(~zeros,
                         [&](int at) SIGHTKIT_INLINE { places[count++] = std::uint16_t(k + at); });
    }
  }
  for (; k < width; ++k) {
    places[count] = std::uint16_t(k);
    count += values[k] > 0;
  }
  return count;
}

// Adds, to out[i * stride + j], the sum of `Op` over query i's non-zero columns and base row j.
template <class Op, class Real>
void add_sparse_sums(const Real* packed, Index rows, const Rows& queries, Real* out, Index stride) {
  constexpr Index kSlice = 2048 / sizeof(Real);  // Columns whose panels stay in the cache.
  const PanelLayout<Op> layout(queries.width());
  const Index panels = divide_up(rows, Op::kWidth), count = queries.count();
  Matrix<Real> totals = Matrix<Real>::Zero(count, panels * Op::kWidth);
  std::vector<std::uint16_t> columns(count * kSlice + 1);
  std::vector<Index> ends(count);
  for (Index first = 0; first < queries.width(); first += kSlice) {
    const Index width = std::min(kSlice, queries.width() - first);
    const auto values_of = [&](Index i) { return static_cast<const Real*>(queries[i]) + first; };
    for (Index i = 0, end = 0; i < count; ends[i++] = end) {
      end += list_non_zeros(values_of(i), width, &columns[end]);
    }
    const auto run = [&]<int P>(Index panel) SIGHTKIT_INLINE {
      const Real* stored = packed + panel * layout.panel_size() + first * layout.kStep;
      for (Index i = 0, at = 0; i < count; ++i) {
        const Real* values = values_of(i);
        typename Op::Sums sums[P] = {};
        for (const Index end = ends[i]; at < end; ++at) {
          const auto query = Op::broadcast(values + columns[at]);
          SIGHTKIT_UNROLL
          for (int p = 0; p < P; ++p) {
            sums[p] =
                Op::add(sums[p], query,
                        Op::load(stored + p * layout.panel_size() + columns[at] * layout.kStep));
          }
        }
        SIGHTKIT_UNROLL
        for (int p = 0; p < P; ++p) {
          Real* total = &totals(i, (panel + p) * Op::kWidth);
          simd::store(total, simd::load(total) + sums[p]);
        }
      }
    };
    Index panel = 0;
    for (; panel + 4 <= panels; panel += 4) run.template operator()<4>(panel);
    for (; panel < panels; ++panel) run.template operator()<1>(panel);
  }
  for (Index i = 0; i < count; ++i)
    as_array(out + i * stride, rows) += as_array(&totals(i, 0), rows);
}

}  // namespace sightkit
