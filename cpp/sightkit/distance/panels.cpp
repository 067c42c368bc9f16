#include "sightkit/distance/panels.h"

#include "sightkit/distance/ops.h"
#include "sightkit/distance/sparse_tile.h"
#include "sightkit/distance/tile.h"

namespace sightkit {
namespace {

using ops::CodeProduct;

// Rows longer than this are summed in slices, so that a useful number of them fits in the cache.
constexpr Index kSliceBytes = 2048;

template <class Function>
void with_byte_op(Term term, Function function) {
  if (term == Term::product || term == Term::squared_difference) return function(CodeProduct{});
  if (term == Term::differing_bits) return function(ops::DifferingBits{});
  function(ops::ByteDifference{});
}

template <class Real, class Function>
void with_real_op(Term term, Function function) {
  switch (term) {
    case Term::product:
      return function(ops::Product<Real>{});
    case Term::squared_difference:
      return function(ops::SquaredDifference<Real>{});
    case Term::absolute_difference:
      return function(ops::AbsoluteDifference<Real>{});
    case Term::largest_difference:
      return function(ops::LargestDifference<Real>{});
    case Term::minimum:
      return function(ops::Minimum<Real>{});
    case Term::chi2:
      return function(ops::ChiSquared<Real>{});
    default:
      throw std::invalid_argument("bits are counted in rows of uint8");
  }
}

// With codes x' = x - 128 and y' = y - 128, each byte term is a constant of either row plus a
// multiple of what the tile sums:
//   sum (x - y)^2   = |x'|^2 + |y'|^2 - 2 x'.y'
//   sum x y         = 128 (sum x' + 64 d) + 128 (sum y' + 64 d) + x'.y'
//   2 sum min(x, y) = sum x + sum y - sum |x - y|
int tile_factor(Term term) {
  return term == Term::squared_difference ? -2 : term == Term::minimum ? -1 : 1;
}

// Writes the operands of one row and returns its constant.
template <class Op>
std::int32_t prepare_bytes(Term term, const Rows& rows, Index i, bool is_query,
                           typename Op::Operand* operands) {
  const auto* bytes = static_cast<const std::uint8_t*>(rows[i]);
  const Index width = rows.width();
  if constexpr (std::is_same_v<Op, CodeProduct>) {
    constexpr int kCentre = CodeProduct::kByteCentre;
    ops::code_bytes(bytes, width, operands);
    const ops::CodeMoments moments(operands, width);
    const Index own =
        term == Term::product ? kCentre * (moments.sum + kCentre / 2 * width) : moments.squares;
    return std::int32_t(own - (is_query ? Index{tile_factor(term)} * Op::bias(moments.sum) : 0));
  } else {
    std::copy_n(bytes, width, operands);
    return term == Term::minimum ? as_array(bytes, width).cast<std::int32_t>().sum() : 0;
  }
}

// Where the tiles of a few queries put their sums: out[query * stride + base row].
template <class Real>
struct Target {
  Real* out;
  Index stride, first_row;

  Real* at(int query, Index row) const { return out + query * stride + (row - first_row); }
};

// Runs the tiles in cache-sized blocks. finish_for(first query, is first slice, target) gives their
// ending, which writes whole registers: a call in it would push the tile's sums onto the stack. So
// a last panel that is not full goes through a buffer.
template <class Op, class Real, class QueryAt, class FinishFor>
void run_blocks(const void* packed, Index rows, Index width, Index slice_steps, Index queries,
                Real* out, Index stride, QueryAt query_at, FinishFor finish_for) {
  const PanelLayout<Op> layout(width);
  const Index steps = divide_up(layout.steps, divide_up(layout.steps, slice_steps));
  const Index panels = divide_up(rows, Op::kWidth), full = rows / Op::kWidth,
              rest = rows % Op::kWidth;
  const Index panel_bytes = steps * layout.kStep * Index{sizeof(typename Op::Stored)};
  const Index block = round_up(divide_up(kBlockBytes, panel_bytes), kTilePanels);
  for (Index panel = 0; panel < panels; panel += block) {
    for (Index step = 0; step < layout.steps; step += steps) {
      const auto range = [&](Index first_panel, Index end_panel) {
        return PanelRange<Op>{static_cast<const typename Op::Stored*>(packed),
                              layout.panel_size(),
                              first_panel,
                              end_panel,
                              step,
                              std::min(layout.steps, step + steps)};
      };
      for (Index first = 0; first < queries; first += kTileRows) {
        const int count = int(std::min<Index>(kTileRows, queries - first));
        const typename Op::Operand* operands[kTileRows];
        for (int r = 0; r < count; ++r) operands[r] = query_at(first + r);
        const Target<Real> target{out + first * stride, stride, 0};
        run_tiles<Op>(operands, count, range(panel, std::min(full, panel + block)),
                      finish_for(first, step == 0, target));
        if (rest == 0 || panel + block < panels) continue;
        Real buffer[kTileRows][Op::kWidth] = {};
        const Index last = full * Op::kWidth;
        for (int r = 0; r < count && step > 0; ++r)
          std::copy_n(target.at(r, last), rest, buffer[r]);
        run_tiles<Op>(operands, count, range(full, panels),
                      finish_for(first, step == 0, Target<Real>{buffer[0], Op::kWidth, last}));
        for (int r = 0; r < count; ++r) std::copy_n(buffer[r], rest, target.at(r, last));
      }
    }
  }
}

}  // namespace

Term suited_to(Term term, const Rows& queries) {
  constexpr Index kSampleRows = 32, kNarrowest = 128;
  const bool has_sparse_form =
      term == Term::chi2 || (term == Term::minimum && queries.element() != Element::uint8);
  if (!has_sparse_form || queries.width() < kNarrowest || queries.count() == 0) return term;
  double density = 0;
  for (Index s = 0; s < kSampleRows; ++s) {
    const Index filled = queries.with_row(s * queries.count() / kSampleRows,
                                          [](auto row) { return (row > 0).count(); });
    density += double(filled) / double(queries.width() * kSampleRows);
  }
  if (term == Term::chi2) return density < 0.65 ? Term::sparse_chi2 : term;
  return density < 0.3 ? Term::sparse_minimum : term;
}

Element Panels::working_type(Term term, const Rows& x, const Rows& y, Element result) {
  const bool bytes = x.element() == Element::uint8 && y.element() == Element::uint8;
  const bool has_byte_form =
      term != Term::chi2 && term != Term::largest_difference && term < Term::sparse_minimum;
  const bool fits = x.width() <= kWidestByteRow || term == Term::differing_bits;
  return bytes && has_byte_form && fits ? Element::uint8 : result;
}

Panels::Panels(Term term, Element working_type, const Rows& base)
    : term_(term), working_type_(working_type), count_(base.count()), width_(base.width()) {
  require(width_ > 0, "rows need at least one column");
  with_type(working_type, [&]<class T>(T) {
    if constexpr (std::is_floating_point_v<T>) {
      pack<ops::OverReals<T>>(base);
    } else {
      require(base.element() == Element::uint8, "the 8-bit path needs rows of uint8");
      with_byte_op(term, [&]<class Op>(Op) { pack<Op>(base); });
    }
  });
}

template <class Op>
void Panels::pack(const Rows& base) {
  using Stored = typename Op::Stored;
  const PanelLayout<Op> layout(width_);
  packed_.resize(layout.size(count_) * sizeof(Stored));
  auto* panels = reinterpret_cast<Stored*>(packed_.data());
  if constexpr (std::is_floating_point_v<Stored>) {
    if (base.element() == kElementOf<Stored>) return layout.put(panels, 0, base);
  } else {
    row_constants_.setZero(round_up(count_, Op::kWidth));
  }
  Matrix<Stored> panel = Matrix<Stored>::Zero(Op::kWidth, layout.padded_width());
  Array<typename Op::Operand> operands = Array<typename Op::Operand>::Zero(layout.padded_width());
  const auto prepare = [&](Index i, Stored* stored) {
    if constexpr (std::is_floating_point_v<Stored>) {
      base.with_row(i, [&](auto row) { as_array(stored, width_) = row.template cast<Stored>(); });
    } else if constexpr (std::is_same_v<Op, CodeProduct>) {
      row_constants_[i] = prepare_bytes<Op>(term_, base, i, false, operands.data());
      Op::store_codes(operands.data(), operands.size(), stored);
    } else {
      row_constants_[i] = prepare_bytes<Op>(term_, base, i, false, stored);
    }
  };
  for (Index first = 0; first < count_; first += Op::kWidth) {
    const Index count = std::min<Index>(Op::kWidth, count_ - first);
    for (Index r = 0; r < count; ++r) prepare(first + r, &panel(r, 0));
    layout.put(panels, first, Rows(panel).slice(0, count));
  }
}

template <class Op, class Real>
void Panels::byte_sums(const Rows& queries, Real* out, Index stride) const {
  using Operand = typename Op::Operand;
  using Wrapping = simd::Vector<std::uint32_t, Op::kWidth>;  // Only the final sum fits 31 bits.
  using Signed = simd::Vector<std::int32_t, Op::kWidth>;
  require(queries.element() == Element::uint8, "the 8-bit path needs rows of uint8");
  const PanelLayout<Op> layout(width_);
  Matrix<Operand> operands = Matrix<Operand>::Zero(queries.count(), layout.padded_width());
  Array<std::uint32_t> constants(queries.count());
  for (Index i = 0; i < queries.count(); ++i) {
    constants[i] = prepare_bytes<Op>(term_, queries, i, true, &operands(i, 0));
  }
  const auto finish_for = [&](Index first, bool, Target<Real> target) {
    return [target, of_query = &constants[first], of_row = row_constants_.data(),
            factor = std::uint32_t(tile_factor(term_)),
            halve = int{term_ == Term::minimum}](int r, Index j, auto sums) SIGHTKIT_INLINE {
      const Wrapping total = simd::convert<std::uint32_t>(sums) * factor +
                             simd::load_as<Wrapping>(of_row + j) + of_query[r];
      simd::store(target.at(r, j),
                  __builtin_convertvector(Signed(total >> halve), simd::Vector<Real, Op::kWidth>));
    };
  };
  run_blocks<Op>(
      packed_.data(), count_, width_, layout.steps, queries.count(), out, stride,
      [&](Index i) { return &operands(i, 0); }, finish_for);
}

template <class Op, class Real>
void Panels::real_sums(const Rows& queries, Real* out, Index stride) const {
  const auto finish_for = [](Index, bool is_first_slice, Target<Real> target) {
    return [target, is_first_slice](int r, Index j, auto sums) SIGHTKIT_INLINE {
      Real* at = target.at(r, j);
      simd::store(at, is_first_slice ? sums : Op::merge(simd::load(at), sums));
    };
  };
  run_blocks<Op>(
      packed_.data(), count_, width_, kSliceBytes / sizeof(Real), queries.count(), out, stride,
      [&](Index i) { return static_cast<const Real*>(queries[i]); }, finish_for);
}

template <class Real>
void Panels::sparse_sums(const Rows& queries, Real* out, Index stride) const {
  const auto* packed = reinterpret_cast<const Real*>(packed_.data());
  if (term_ == Term::sparse_minimum) {
    for (Index i = 0; i < queries.count(); ++i) std::fill_n(out + i * stride, count_, Real{0});
    return add_sparse_sums<ops::Minimum<Real>>(packed, count_, queries, out, stride);
  }
  // Where x is zero the term is y, and a product sums those without a division or a cancellation.
  Matrix<Real> is_zero(queries.count(), width_);
  for (Index i = 0; i < queries.count(); ++i) {
    const auto* values = static_cast<const Real*>(queries[i]);
    Real* marks = &is_zero(i, 0);
    for (Index k = 0, end = width_; k < end; ++k) marks[k] = values[k] == 0;
  }
  real_sums<ops::Product<Real>>(is_zero, out, stride);
  add_sparse_sums<ops::ChiSquared<Real>>(packed, count_, queries, out, stride);
}

template <class Real>
void Panels::sums(const Rows& queries, Real* out, Index stride) const {
  require(queries.width() == width_, "the queries and the base differ in width");
  if (working_type_ == Element::uint8) {
    return with_byte_op(term_, [&]<class Op>(Op) { byte_sums<Op>(queries, out, stride); });
  }
  require(working_type_ == kElementOf<Real>, "the results must have the working type");
  if (queries.element() != working_type_) {
    const Index step = round_up(divide_up(kBlockBytes, width_ * Index{sizeof(Real)}), kTileRows);
    for (Index first = 0; first < queries.count(); first += step) {
      const Rows some = queries.slice(first, std::min(queries.count(), first + step));
      sums(some.to_matrix<Real>(), out + first * stride, stride);
    }
    return;
  }
  if (term_ >= Term::sparse_minimum) return sparse_sums(queries, out, stride);
  with_real_op<Real>(term_, [&]<class Op>(Op) { real_sums<Op>(queries, out, stride); });
}

template void Panels::sums(const Rows&, float*, Index) const;
template void Panels::sums(const Rows&, double*, Index) const;

}  // namespace sightkit
