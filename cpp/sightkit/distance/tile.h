// The register tile: the one inner loop under every distance, kernel and nearest-word search.
//
// Base rows are interleaved into panels, so that one load brings the same few columns of as many
// rows as a register has lanes. A tile broadcasts those columns of several queries against several
// panels and keeps all the sums in registers. What is summed is an `Op` (ops.h).
#pragma once

#include <cstring>

#include "sightkit/rows.h"
#include "sightkit/simd/vector.h"

namespace sightkit {

inline constexpr int kTileRows = 6;
inline constexpr int kTilePanels = simd::kRegisters == 32 ? 4 : 2;

// A block of panels this large stays in the second-level cache while queries stream past it.
inline constexpr Index kBlockBytes = 320 << 10;

// Where the values of a packed base lie. One step of a panel holds `Op::kGroup` columns of
// `Op::kWidth` rows.
template <class Op>
struct PanelLayout {
  using Stored = typename Op::Stored;
  static constexpr Index kStep = Op::kWidth * Op::kGroup;

  explicit PanelLayout(Index width) : steps(divide_up(width, Op::kGroup)) {}

  Index padded_width() const { return steps * Op::kGroup; }
  Index panel_size() const { return steps * kStep; }
  Index size(Index rows) const { return divide_up(rows, Op::kWidth) * panel_size(); }

  // Copies `rows`, each of `padded_width()` stored values, to the places from `first` on, where a
  // panel must begin. The unused places of the last panel repeat the last row.
  void put(Stored* panels, Index first, const Rows& rows) const {
    Stored* panel = panels + first / Op::kWidth * panel_size();
    for (Index top = 0; top < rows.count(); top += Op::kWidth, panel += panel_size()) {
      const Stored* sources[Op::kWidth];
      for (int r = 0; r < Op::kWidth; ++r) {
        sources[r] = static_cast<const Stored*>(rows[std::min(top + r, rows.count() - 1)]);
      }
      interleave(sources, panel);
    }
  }

  Index steps;

 private:
  static constexpr int kGroupBytes = Op::kGroup * sizeof(Stored);
  using Group = std::conditional_t<kGroupBytes == 2, std::uint16_t,
                                   std::conditional_t<kGroupBytes == 4, float, double>>;
  using Step = simd::Vector<Group, Op::kWidth>;

  void interleave(const Stored* const* sources, Stored* panel) const {
    const Index end = steps;
    Index step = 0;
    for (; step + Op::kWidth <= end; step += Op::kWidth) {
      simd::transpose(
          [&](int r)
              SIGHTKIT_INLINE { return simd::load_as<Step>(sources[r] + step * Op::kGroup); },
          [&](int i, Step groups)
              SIGHTKIT_INLINE { std::memcpy(panel + (step + i) * kStep, &groups, sizeof groups); });
    }
    for (; step < end; ++step) {
      for (int r = 0; r < Op::kWidth; ++r) {
        std::memcpy(panel + step * kStep + r * Op::kGroup, sources[r] + step * Op::kGroup,
                    kGroupBytes);
      }
    }
  }
};

// The part of a packed base that one pass covers.
template <class Op>
struct PanelRange {
  SIGHTKIT_INLINE const typename Op::Stored* at(Index panel, Index step) const {
    return panels + panel * panel_size + step * PanelLayout<Op>::kStep;
  }

  const typename Op::Stored* panels;
  Index panel_size;
  Index first_panel, end_panel;
  Index first_step, end_step;
};

namespace detail {

template <class Op, int R, int P, class Range, class Finish>
SIGHTKIT_INLINE inline void tile(const typename Op::Operand* const* queries, int first_query,
                                 const Range& base, Index panel, const Finish& finish) {
  typename Op::Sums sums[R][P] = {};
  Index step = base.first_step;
  do {
    typename Op::Sums columns[P];
    SIGHTKIT_UNROLL
    for (int p = 0; p < P; ++p) {
      columns[p] = Op::load(base.at(panel, step) + p * base.panel_size);
    }
    SIGHTKIT_UNROLL
    for (int r = 0; r < R; ++r) {
      const auto query = Op::broadcast(queries[first_query + r] + step * Op::kGroup);
      SIGHTKIT_UNROLL
      for (int p = 0; p < P; ++p) sums[r][p] = Op::add(sums[r][p], query, columns[p]);
    }
  } while (++step < base.end_step);
  SIGHTKIT_UNROLL
  for (int r = 0; r < R; ++r) {
    SIGHTKIT_UNROLL
    for (int p = 0; p < P; ++p) finish(first_query + r, (panel + p) * Op::kWidth, sums[r][p]);
  }
}

template <class Op, int R, class Range, class Finish>
__attribute__((noinline)) void tile_row(const typename Op::Operand* const* queries, int first_query,
                                        const Range base, const Finish finish) {
  Index panel = base.first_panel;
  for (; panel + kTilePanels <= base.end_panel; panel += kTilePanels) {
    tile<Op, R, kTilePanels>(queries, first_query, base, panel, finish);
  }
  for (; panel < base.end_panel; ++panel) tile<Op, R, 1>(queries, first_query, base, panel, finish);
}

}  // namespace detail

// Sums `Op` over up to `kTileRows` queries and a range of panels, with at least one step. Calls
// finish(query, first base row, register of sums). `Range` is a `PanelRange`, or has its members.
// Fewer queries than a full tile's go `Few` at a time.
template <class Op, int Few = 1, class Range, class Finish>
void run_tiles(const typename Op::Operand* const* queries, int count, const Range& base,
               const Finish& finish) {
  if (count == kTileRows) return detail::tile_row<Op, kTileRows>(queries, 0, base, finish);
  int query = 0;
  for (; query + Few <= count; query += Few)
    detail::tile_row<Op, Few>(queries, query, base, finish);
  for (; query < count; ++query) detail::tile_row<Op, 1>(queries, query, base, finish);
}

}  // namespace sightkit
