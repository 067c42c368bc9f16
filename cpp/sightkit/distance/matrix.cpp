#include "sightkit/distance/matrix.h"

#include <optional>

#include "sightkit/distance/formula.h"
#include "sightkit/parallel/pool.h"

namespace sightkit {
namespace {

// With fewer rows than this on one side, packing costs more than it gains.
constexpr Index kFewestToPack = 4;

std::optional<Formula> formula_for(MetricKind kind) {
  switch (kind) {
    case MetricKind::euclidean:
      return Formula{Term::squared_difference, Lift::none, 1, 0, Outer::root};
    case MetricKind::manhattan:
      return Formula{Term::absolute_difference};
    case MetricKind::chebyshev:
      return Formula{Term::largest_difference};
    case MetricKind::cosine:
      return Formula{Term::product, Lift::unit, -1, 1, Outer::not_negative};
    case MetricKind::inner_product:
      return Formula{Term::product, Lift::none, -1};
    case MetricKind::chi2:
      return Formula{Term::chi2};
    case MetricKind::intersection:
      return Formula{Term::absolute_difference, Lift::with_mass, 0.5};
    case MetricKind::hellinger:
      return Formula{Term::squared_difference, Lift::root, 0.5, 0, Outer::root};
    case MetricKind::hamming_bits:
      return Formula{Term::differing_bits};
    case MetricKind::minkowski:
      break;
  }
  return std::nullopt;
}

}  // namespace

template <class Real>
void distance_matrix(Metric metric, const Rows& x, const Rows& y, Real* out) {
  const ExactDistance exact(metric, x, y);
  const auto formula = formula_for(metric.kind);
  if (formula && std::min(x.count(), y.count()) >= kFewestToPack) {
    return fill_matrix(*formula, x, y, out);
  }
  // Tiles of pairs, so that either side may be the long one.
  const Index rows = std::clamp<Index>(chunk_for(x.width() * y.count()), 16, 1 << 20);
  const Index columns = std::max<Index>(chunk_for(x.width() * std::min(rows, x.count())), 16);
  const Index across = divide_up(y.count(), columns);
  parallel_for(divide_up(x.count(), rows) * across, [&](Index task) {
    const Index top = task / across * rows, left = task % across * columns;
    for (Index i = top; i < std::min(x.count(), top + rows); ++i) {
      for (Index j = left; j < std::min(y.count(), left + columns); ++j) {
        out[i * y.count() + j] = Real(exact(x[i], y[j]));
      }
    }
  });
}

template void distance_matrix(Metric, const Rows&, const Rows&, float*);
template void distance_matrix(Metric, const Rows&, const Rows&, double*);

}  // namespace sightkit
