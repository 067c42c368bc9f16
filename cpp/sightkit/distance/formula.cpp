#include "sightkit/distance/formula.h"

#include "sightkit/distance/tile.h"
#include "sightkit/parallel/pool.h"

namespace sightkit {
namespace {

constexpr Index kFewestQueries = 16;

template <class Real>
Matrix<Real> lifted(Lift lift, const Rows& rows) {
  const Index width = rows.width();
  Matrix<Real> result(rows.count(), width + (lift == Lift::with_mass));
  for (Index i = 0; i < rows.count(); ++i) {
    auto values = as_array(&result(i, 0), width);
    rows.with_row(i, [&](auto row) { values = row.template cast<Real>(); });
    if (lift == Lift::root) values = values.unaryExpr(kRoot);
    if (lift == Lift::unit) values.matrix().normalize();
    if (lift == Lift::with_mass) result(i, width) = values.sum();
  }
  return result;
}

// Of rows of bytes, and 0 for a row of zeros.
Array<double> inverse_norms(const Rows& rows) {
  return Array<double>::NullaryExpr(rows.count(), [&](Index i) {
    const int square = rows.row<std::uint8_t>(i).cast<int>().square().sum();
    return square > 0 ? 1 / std::sqrt(double(square)) : 0;
  });
}

// Works on whole runs only, so that a value has the same bits wherever in a row it stands.
template <class Real>
void apply_outer(const Formula& formula, Real* values, Index count) {
  constexpr Index kRun = simd::kLanes<Real>;
  using Run = Eigen::Array<Real, kRun, 1>;
  const auto over_runs = [&](auto outer) {
    const Real scale = Real(formula.scale), shift = Real(formula.shift);
    Run tail = Run::Zero();
    const Index whole = count / kRun * kRun;
    std::copy(values + whole, values + count, tail.data());
    for (Index j = 0; j < count; j += kRun) {
      auto run = Run::Map(j < whole ? values + j : tail.data());
      run = outer(Run(scale * run + shift));
    }
    std::copy_n(tail.data(), count - whole, values + whole);
  };
  switch (formula.outer) {
    case Outer::none:
      if (formula.scale != 1 || formula.shift != 0) over_runs([](const Run& x) { return x; });
      return;
    case Outer::root:
      return over_runs([](const Run& x) -> Run { return x.unaryExpr(kRoot); });
    case Outer::exp:
      // Smaller results would be subnormal, which slows all that is done with them.
      return over_runs(
          [](const Run& x) -> Run { return x.max(Real(sizeof(Real) == 4 ? -80 : -700)).exp(); });
    case Outer::tanh:
      return over_runs([](const Run& x) -> Run { return x.tanh(); });
    case Outer::not_negative:
      return over_runs([](const Run& x) -> Run { return x.max(Real{0}); });
    case Outer::power:
      return over_runs([degree = formula.degree](Run x) {
        Run result = Run::Ones();
        for (int rest = degree; rest > 0; rest /= 2, x *= x) {
          if (rest % 2) result *= x;
        }
        return result;
      });
  }
}

}  // namespace

FormulaBlock::FormulaBlock(const Formula& formula, const Rows& base, const Rows& queries,
                           Element result)
    : formula_(formula) {
  const Element working = Panels::working_type(formula.term, base, queries, result);
  if (formula.lift == Lift::unit && working == Element::uint8) gains_ = inverse_norms(base);
  if (formula.lift == Lift::none || gains_.size() > 0) {
    panels_ = Panels(formula.term, working, base);
  } else if (result == Element::float32) {
    panels_ = Panels(formula.term, result, lifted<float>(formula.lift, base));
  } else {
    panels_ = Panels(formula.term, result, lifted<double>(formula.lift, base));
  }
}

template <class Real>
void FormulaBlock::evaluate(const Rows& queries, Real* out, Index stride) const {
  constexpr Index kBatch =
      16 * kTileRows;  // Its sums are still in the cache for the outer function.
  for (Index first = 0; first < queries.count(); first += kBatch) {
    checkpoint();
    const Rows batch = queries.slice(first, std::min(queries.count(), first + kBatch));
    if (formula_.lift == Lift::none) {
      panels_.sums(batch, out + first * stride, stride);
    } else if (gains_.size() > 0) {
      panels_.sums(batch, out + first * stride, stride);
      const Array<double> own = inverse_norms(batch);
      for (Index i = 0; i < batch.count(); ++i) {
        as_array(out + (first + i) * stride, count()) *= (own[i] * gains_).template cast<Real>();
      }
    } else {
      panels_.sums(lifted<Real>(formula_.lift, batch), out + first * stride, stride);
    }
    for (Index i = first; i < first + batch.count(); ++i) {
      apply_outer(formula_, out + i * stride, count());
    }
  }
}

template <class Real>
void fill_matrix(const Formula& given, const Rows& x, const Rows& y, Real* out) {
  require(x.width() == y.width(), "the two sets of rows differ in width");
  if (x.count() == 0 || y.count() == 0) return;
  // Packing many wide rows would cost more than the few that they meet.
  if (x.count() <= kFewestQueries && y.count() > 8 * kFewestQueries && x.width() >= 32) {
    Matrix<Real> turned(y.count(), x.count());
    fill_matrix(given, y, x, turned.data());
    Matrix<Real>::Map(out, x.count(), y.count()) = turned.transpose();
    return;
  }
  const Formula formula = given.suited_to(x);
  const bool is_symmetric = x[0] == y[0] && x.count() == y.count() && x.element() == y.element();
  // A block's rows stay in the cache, but a small matrix must still give every thread a block.
  const Index widest = is_symmetric || y.width() > 128 ? 256 : 1024;
  const Index columns =
      std::min(widest, round_up(divide_up(y.count(), y.width() > 128 ? 4 : 1), 64));
  // A task's rows end on the edge of a block, so that no two tasks write one mirrored value.
  Index rows = columns * ((y.count() <= widest ? widest : 2048) / columns);
  if (!is_symmetric && y.count() <= 3 * columns && x.count() > chunk_for(x.width())) {
    rows = std::min(rows, round_up(divide_up(x.count(), num_threads()), kTileRows));
  }
  const Index blocks = divide_up(y.count(), columns), stride = y.count();
  parallel_for(blocks * divide_up(x.count(), rows), [&](Index task) {
    const Index left = (blocks - 1 - task % blocks) * columns,
                right = std::min(stride, left + columns);
    const Index top = task / blocks * rows;
    const Index bottom = std::min(is_symmetric ? right : x.count(), top + rows);
    if (top >= bottom) return;
    FormulaBlock(formula, y.slice(left, right), x, kElementOf<Real>)
        .evaluate(x.slice(top, bottom), out + top * stride + left, stride);
    if (!is_symmetric) return;
    constexpr Index kRun = 16;
    for (Index first = top; first < bottom; first += kRun) {
      for (Index j = left; j < right; ++j) {
        for (Index i = first; i < std::min({first + kRun, bottom, j}); ++i) {
          out[j * stride + i] = out[i * stride + j];
        }
      }
    }
  });
}

template void FormulaBlock::evaluate(const Rows&, float*, Index) const;
template void FormulaBlock::evaluate(const Rows&, double*, Index) const;
template void fill_matrix(const Formula&, const Rows&, const Rows&, float*);
template void fill_matrix(const Formula&, const Rows&, const Rows&, double*);

}  // namespace sightkit
