#include "sightkit/svm/voting.h"

#include "sightkit/parallel/pool.h"

namespace sightkit {
namespace {

// Calls fill(decision values, zeroed result, scratch space) for each row.
template <class Fill>
Matrix<double> for_each_row(const Multiclass& scheme, const MatrixView<double>& decisions,
                            Fill fill) {
  require(scheme.classes >= 2 && scheme.classes <= decisions.cols() + 1 &&
              decisions.cols() == scheme.machines(),
          "there must be one decision value for each machine");
  Matrix<double> result = Matrix<double>::Zero(decisions.rows(), scheme.classes);
  parallel_chunks(decisions.rows(), chunk_for(8 * decisions.cols()), [&](Index begin, Index end) {
    Array<double> scratch(decisions.cols() + 1);
    for (Index i = begin; i < end; ++i)
      fill(decisions.row(i).data(), &result(i, 0), scratch.data());
  });
  return result;
}

template <class Visit>
void for_each_pair(Index classes, Visit visit) {
  for (Index a = 0, first = 0; a < classes; first += classes - ++a) {
    for (Index b = a + 1; b < classes; ++b) visit(a, b, first + b - a - 1);
  }
}

}  // namespace

Matrix<double> class_scores(const Multiclass& scheme, const MatrixView<double>& decisions) {
  if (scheme.against_rest) return decisions;
  return for_each_row(scheme, decisions, [&](const double* values, double* votes, double* sums) {
    std::fill_n(sums, scheme.classes, 0);
    for_each_pair(scheme.classes, [&](Index a, Index b, Index machine) {
      const double value = values[machine], won = value > 0;
      votes[a] += won;
      votes[b] += 1 - won;
      sums[a] += value;
      sums[b] -= value;
    });
    for (Index c = 0; c < scheme.classes; ++c) votes[c] += sums[c] / (3 * (std::abs(sums[c]) + 1));
  });
}

Matrix<double> class_probabilities(const Multiclass& scheme, const MatrixView<double>& decisions,
                                   double sharpness) {
  constexpr double kLargestLogOdds = 300;
  return for_each_row(scheme, decisions, [&](const double* values, double* out, double* odds) {
    const auto given = as_array(values, scheme.machines());
    const double origin = scheme.against_rest ? given.maxCoeff() : 0;
    as_array(odds, given.size()) =
        (sharpness * (given - origin)).max(-kLargestLogOdds).min(kLargestLogOdds).exp();
    auto chances = as_array(out, scheme.classes);
    if (scheme.against_rest) {
      chances = as_array(odds, given.size());
    } else {
      for_each_pair(scheme.classes, [&](Index a, Index b, Index machine) {
        out[a] += 1 / odds[machine];
        out[b] += odds[machine];
      });
      chances = 1 / (1 + chances);
    }
    chances /= chances.sum();
  });
}

}  // namespace sightkit
