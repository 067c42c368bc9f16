#include "sightkit/svm/predictor.h"

#include <numeric>

#include "sightkit/parallel/pool.h"

namespace sightkit {
namespace {

constexpr Index kVectorsPerBlock = 256, kQueriesPerTask = 192, kQueriesPerTable = 1024;

template <class Real>
Matrix<Real> evaluate(const FormulaBlock& vectors, const Rows& queries) {
  Matrix<Real> values(queries.count(), vectors.count());
  vectors.evaluate(queries, values.data(), values.cols());
  return values;
}

}  // namespace

SvmPredictor::SvmPredictor(const Kernel& kernel, const Rows& vectors, std::span<const Index> counts,
                           const MatrixView<double>& coefficients,
                           std::span<const double> intercepts, bool against_rest,
                           Element query_type, bool precise)
    : scheme_{std::ssize(counts), against_rest},
      intercepts_(as_array(intercepts.data(), std::ssize(intercepts))),
      precise_(precise) {
  const bool is_given = kernel.kind == KernelKind::precomputed;
  const Index total = coefficients.cols();
  require(std::ranges::all_of(counts, [&](Index count) { return count >= 0 && count <= total; }) &&
              std::reduce(counts.begin(), counts.end()) == total && scheme_.classes >= 2 &&
              coefficients.rows() == scheme_.slots() && intercepts_.size() == scheme_.machines() &&
              (is_given || vectors.count() == total),
          "the arrays of the SVM disagree with each other");
  width_ = is_given ? total : vectors.width();
  if (kernel.kind == KernelKind::intersection &&
      IntersectionTable::pays(vectors, scheme_.machines(), query_type)) {
    table_.emplace(vectors, counts, coefficients, scheme_);
    return;
  }
  const Rows query = with_type(
      query_type, [&]<class T>(T) { return Rows(static_cast<const T*>(nullptr), 0, width_); });
  blocks_.resize(divide_up(total, kVectorsPerBlock));
  parallel_chunks(total, kVectorsPerBlock, [&](Index begin, Index end) {
    Block& block = blocks_[begin / kVectorsPerBlock];
    block.begin = begin;
    block.end = end;
    if (!is_given) {
      block.vectors.emplace(kernel.formula().suited_to(vectors), vectors.slice(begin, end), query,
                            precise ? Element::float64 : Element::float32);
    }
    const Rows slots(coefficients.data(), coefficients.rows(), total);
    for (Index label = 0, first = 0; label < scheme_.classes; first += counts[label++]) {
      const Index from = std::max(begin, first), to = std::min(end, first + counts[label]);
      if (from >= to) continue;
      block.runs.push_back({label, from - begin, to - begin,
                            Panels(Term::product, Element::float64, slots.columns(from, to))});
    }
  });
}

void SvmPredictor::add_block(const Block& block, const Rows& queries, double* decisions) const {
  const Matrix<double> kernel =
      !block.vectors ? queries.columns(block.begin, block.end).to_matrix<double>()
      : precise_     ? evaluate<double>(*block.vectors, queries)
                     : Matrix<double>(evaluate<float>(*block.vectors, queries).cast<double>());
  Matrix<double> sums(queries.count(), scheme_.slots());
  Array<Index> machines(scheme_.slots());
  for (const Run& run : block.runs) {
    run.coefficients.sums(Rows(kernel).columns(run.begin, run.end), sums.data(), sums.cols());
    for (Index slot = 0; slot < sums.cols(); ++slot)
      machines[slot] = scheme_.machine(run.label, slot);
    for (Index i = 0; i < sums.rows(); ++i) {
      double* out = decisions + i * intercepts_.size();
      for (Index slot = 0; slot < sums.cols(); ++slot) out[machines[slot]] += sums(i, slot);
    }
  }
}

Matrix<double> SvmPredictor::decide(const Rows& queries) const {
  require(queries.width() == width_, "the queries and the support vectors differ in width");
  Matrix<double> decisions(queries.count(), intercepts_.size());
  const Index per_task = std::clamp<Index>(round_up(divide_up(queries.count(), num_threads()), 6),
                                           6, table_ ? kQueriesPerTable : kQueriesPerTask);
  parallel_chunks(queries.count(), per_task, [&](Index begin, Index end) {
    decisions.middleRows(begin, end - begin).rowwise() = intercepts_.matrix().transpose();
    if (table_) table_->add(queries.slice(begin, end), &decisions(begin, 0));
    for (const Block& block : blocks_)
      add_block(block, queries.slice(begin, end), &decisions(begin, 0));
  });
  return decisions;
}

}  // namespace sightkit
