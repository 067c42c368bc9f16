#include "sightkit/cluster/posteriors.h"

#include <cmath>
#include <numbers>

#include "sightkit/distance/scores.h"

namespace sightkit {
namespace {

template <class Real>
constexpr double kRounding = 64 * std::numeric_limits<Real>::epsilon();

}  // namespace

// A cost is the negative logarithm of a component's weight times its density.
template <class Real>
Posteriors<Real>::Posteriors(const Mixture& mixture)
    : width_(mixture.means.cols()), means_(padded_rows<Real>(mixture.means)) {
  const Index count = mixture.means.rows();
  require(count > 0 && width_ > 0 && mixture.weights.size() == count &&
              mixture.variances.rows() == count && mixture.variances.cols() == width_ &&
              (mixture.variances.array() > 0).all() && (mixture.weights > 0).all() &&
              mixture.means.allFinite() && mixture.variances.allFinite(),
          "a mixture needs a positive weight, a mean and positive variances for each component");
  const Matrix<double> halves = (0.5 / mixture.variances.array()).matrix();
  half_precisions_ = padded_rows<Real>(halves);
  Array<double> origin = Array<double>::Zero(width_);
  for (Index c = 0; c < count; ++c)
    origin += mixture.weights[c] * mixture.means.row(c).transpose().array();
  origin_ = (origin / mixture.weights.sum()).template cast<Real>();

  constants_.resize(count);
  rough_constants_.setConstant(round_up(count, Scores::kGroup), kInfinity<Real>);
  Matrix<Real> factors(count, 2 * width_);
  for (Index c = 0; c < count; ++c) {
    const auto half = as_array(&halves(c, 0), width_);
    const Array<double> mean = (as_array(&means_(c, 0), width_) - origin_).template cast<double>();
    const double constant =
        (std::numbers::pi / half).log().sum() / 2 - std::log(mixture.weights[c]);
    const double at_origin = (half * mean.square()).sum();
    constants_[c] = Real(constant);
    rough_constants_[c] = Real(constant + at_origin * (1 - kRounding<Real>));
    factors.row(c) << (-2 * half * mean).template cast<Real>().transpose(),
        (half * (1 - kRounding<Real>)).template cast<Real>().transpose();
  }
  panels_ = Panels(Term::product, kElementOf<Real>, factors);
}

template <class Real>
SIGHTKIT_INLINE inline Real Posteriors<Real>::cost(const Real* row, Index component) const {
  const Real *mean = &means_(component, 0), *half = &half_precisions_(component, 0);
  simd::Vector<Real> sums{};
  for (Index k = 0; k < means_.cols(); k += simd::kLanes<Real>) {
    const auto gap = simd::load(row + k) - simd::load(mean + k);
    sums += gap * simd::load(half + k) * gap;
  }
  return constants_[component] + simd::reduce(sums, simd::add);
}

template <class Real>
void Posteriors<Real>::assign(const Matrix<Real>& rows, double least, std::vector<Share>& shares,
                              double* log_likelihoods) const {
  const Index count = rows.rows(), components = means_.rows(), padded = rough_constants_.size();
  Matrix<Real> lifted(count, 2 * width_), rough(count, padded);
  for (Index i = 0; i < count; ++i) {
    auto centred = as_array(&lifted(i, 0), width_);
    centred = as_array(&rows(i, 0), width_) - origin_;
    as_array(&lifted(i, width_), width_) = centred.square();
  }
  panels_.sums(lifted, rough.data(), padded);

  // Each stage runs over all rows, so that the long chain of one row overlaps those of the next.
  Matrix<float> scores(count, padded);
  Array<Index> likeliest(count);
  Array<float> lowest = Array<float>::Constant(count, kInfinity<float>);
  const auto block = [&](Index i, Index first) {
    return Scores(&scores(i, first), std::min(kMostBlockRows, padded - first));
  };
  for (Index i = 0; i < count; ++i) {
    as_array(&rough(i, 0) + components, padded - components).setZero();
    const Real *sums = &rough(i, 0), *constants = rough_constants_.data();
    float* out = &scores(i, 0);
    for (Index c = 0; c < padded; ++c) {
      const float score = float(sums[c] + constants[c]);
      out[c] = score == score ? score : -FLT_MAX;  // An overflow rules nothing out.
    }
    likeliest[i] = 0;
    for (Index first = 0; first < padded; first += kMostBlockRows) {
      const Scores::Lowest found = block(i, first).lowest();
      if (found.score < lowest[i]) lowest[i] = found.score, likeliest[i] = first + found.place;
    }
  }
  const double window = -std::log(least);
  Array<float> cuts(count);
  for (Index i = 0; i < count; ++i) cuts[i] = as_cut(cost(&rows(i, 0), likeliest[i]) + window);
  shares.clear();
  for (Index i = 0; i < count; ++i) {
    scores(i, likeliest[i]) = -FLT_MAX;
    for (Index first = 0; first < padded; first += kMostBlockRows) {
      block(i, first).for_each_within(cuts[i], [&](Index j) {
        shares.push_back({std::int32_t(i), std::int32_t(first + j), 0});
      });
    }
  }
  weigh(rows, least, shares, log_likelihoods);
}

template <class Real>
void Posteriors<Real>::weigh(const Matrix<Real>& rows, double least, std::vector<Share>& shares,
                             double* log_likelihoods) const {
  constexpr Real kLargest = std::numeric_limits<Real>::max();
  const Index count = std::ssize(shares);
  Share* share = shares.data();
  Array<Real> odds = Array<Real>::Zero(round_up(count, simd::kLanes<Real>));
  Array<Real> best = Array<Real>::Constant(rows.rows(), kLargest);
  for (Index s = 0; s < count; ++s) {
    const Real own = cost(&rows(share[s].row, 0), share[s].centre);
    odds[s] = own < kLargest ? own : kLargest;
    best[share[s].row] = std::min(best[share[s].row], odds[s]);
  }
  for (Index s = 0; s < count; ++s) odds[s] = best[share[s].row] - odds[s];
  odds = odds.max(Real(std::log(least) - 1)).exp();

  Index kept = 0;
  for (Index s = 0; s < count; ++s) {
    share[kept] = {share[s].row, share[s].centre, odds[s]};
    kept += odds[s] >= Real(least);
  }
  shares.resize(kept);
  Array<double> totals = Array<double>::Zero(rows.rows());
  for (Index s = 0; s < kept; ++s) totals[share[s].row] += share[s].weight;
  if (log_likelihoods)
    as_array(log_likelihoods, rows.rows()) = totals.log() - best.template cast<double>();
  totals = totals.inverse();
  for (Index s = 0; s < kept; ++s) share[s].weight *= totals[share[s].row];
}

template class Posteriors<float>;
template class Posteriors<double>;

}  // namespace sightkit
