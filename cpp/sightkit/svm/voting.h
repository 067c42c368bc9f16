// From the decision values of the machines to one number for each class.
#pragma once

#include "sightkit/svm/multiclass.h"

namespace sightkit {

// One against one: the votes that a class wins, plus less than a third of a vote that grows with
// the sum of its decision values, as in scikit-learn. One against the rest: the decision values.
Matrix<double> class_scores(const Multiclass& scheme, const MatrixView<double>& decisions);

// A decision value f is read as the log-odds `sharpness` f. Pairs are coupled by the rule of Price,
// Knerr, Personnaz and Dreyfus (1995): p(a) is proportional to 1 / (1 + the sum of the odds against
// a).
Matrix<double> class_probabilities(const Multiclass& scheme, const MatrixView<double>& decisions,
                                   double sharpness);

}  // namespace sightkit
