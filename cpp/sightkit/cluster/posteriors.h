// The posteriors of a Gaussian mixture with diagonal covariances.
//
// A log-density is linear in (x, x^2), so one tile product gives those of all components. That sum
// cancels badly for a narrow component far from the centre, so it only picks the components that
// can matter, and theirs are computed directly. In many dimensions they are few.
#pragma once

#include "sightkit/cluster/mixture.h"
#include "sightkit/cluster/moments.h"
#include "sightkit/distance/panels.h"

namespace sightkit {

template <class Real>
class Posteriors {
 public:
  static constexpr Index kBatch = 96;  // A good number of rows for one call.

  explicit Posteriors(const Mixture& mixture);

  const Matrix<Real>& means() const { return means_; }  // Padded.

  // Sets `shares` to the posteriors of padded rows, leaving out those below `least` times a row's
  // largest. Writes each row's log-likelihood, unless `log_likelihoods` is null.
  void assign(const Matrix<Real>& rows, double least, std::vector<Share>& shares,
              double* log_likelihoods) const;

  // The same for `shares` that come in naming the candidates, row by row.
  void weigh(const Matrix<Real>& rows, double least, std::vector<Share>& shares,
             double* log_likelihoods) const;

 private:
  Real cost(const Real* row, Index component) const;

  Index width_;
  Matrix<Real> means_, half_precisions_;
  Array<Real> origin_, constants_;
  Array<Real> rough_constants_;  // Lowered by the product's rounding, and padded with infinity.
  Panels panels_;
};

}  // namespace sightkit
