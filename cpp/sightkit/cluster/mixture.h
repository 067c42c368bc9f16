// Gaussian mixtures with diagonal covariances: the two halves of a round of EM.
#pragma once

#include "sightkit/rows.h"

namespace sightkit {

struct Mixture {
  Array<double> weights;
  Matrix<double> means, variances;
};

struct MixtureMoments {
  // For each component: the sum of its posteriors p, then of p (x - mean), then of p (x - mean)^2.
  Matrix<double> moments;
  double log_likelihood;  // The sum over the rows.
};

// Arithmetic is in float64 if `precise`, and otherwise in float32 with sums in float64.
MixtureMoments mixture_moments(const Mixture& mixture, const Rows& data, bool precise);

// The same sums where each row belongs wholly to the component that `labels` names.
Matrix<double> labelled_moments(const Matrix<double>& means, const Rows& data,
                                std::span<const Index> labels);

// Fills each row's log-likelihood and likeliest component, and its posteriors unless that is null.
void mixture_predict(const Mixture& mixture, const Rows& data, bool precise,
                     double* log_likelihoods, Index* labels, double* posteriors);

}  // namespace sightkit
