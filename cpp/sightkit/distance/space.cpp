#include "sightkit/distance/space.h"

#include <cfloat>
#include <cmath>
#include <utility>

#include "sightkit/distance/ops.h"
#include "sightkit/parallel/pool.h"

namespace sightkit {
namespace {

using enum MetricKind;

// The centre and scale only tighten the bounds, so a sample of this many rows is enough.
constexpr Index kSampleRows = 256;
// Leaves room for rows that are added later.
constexpr double kNormHeadroom = 1.05;

double norm_of(const Rows& rows, Index i) {
  const Rows row = rows.slice(i, i + 1);
  return std::sqrt(-ExactDistance({inner_product}, row, row)(row[0], row[0]));
}

double largest_norm(const Rows& rows) {
  Array<double> norms(rows.count());
  parallel_chunks(rows.count(), chunk_for(rows.width()), [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) norms[i] = norm_of(rows, i);
  });
  return rows.count() > 0 ? norms.maxCoeff() : 0;
}

}  // namespace

// Calls use(value at column, first extra value, second extra value) for each row before centring.
template <class Use>
void Space::lift(const Rows& rows, Role role, Use use) const {
  const bool is_second = role == Role::query && kind_ != intersection;
  with_type(rows.element(), [&]<class T>(T) {
    for (Index i = 0; i < rows.count(); ++i) {
      if (i + 2 < rows.count()) rows.prefetch(i + 2);
      const auto* x = static_cast<const T*>(rows[i]);
      if (kind_ == hellinger) {
        use([x](Index k) { return std::sqrt(double(x[k])); }, 0, 0);
        continue;
      }
      double gain = 1, extra = 0;
      if (kind_ == intersection) extra = rows.row<T>(i).template cast<double>().sum();
      if (kind_ == cosine || kind_ == inner_product) {
        const double norm = norm_of(rows, i);
        if (kind_ == inner_product && role == Role::base) {
          extra = std::sqrt(std::max(0.0, (common_norm_ - norm) * (common_norm_ + norm)));
        } else if (std::isnormal(norm)) {
          gain = common_norm_ / norm;
        } else {
          gain = 0;
          extra = common_norm_;
        }
      }
      use([x, gain](Index k) { return gain * double(x[k]); }, is_second ? 0 : extra,
          is_second ? extra : 0);
    }
  });
}

Space::Space(Metric metric, const Rows& base, bool for_bytes)
    : kind_(metric.kind),
      centre_(Array<double>::Zero(base.width())),
      keeps_bytes_(kind_ == hamming_bits ||
                   (for_bytes && (kind_ == euclidean || kind_ == manhattan))) {
  if (keeps_bytes_) {
    centre_ = ops::CodeProduct::kByteCentre;
    return;
  }
  if (kind_ == minkowski) {
    kind_ = metric.p < 2 ? euclidean : chebyshev;
    stretch_ = (1 + 1e-9) * std::pow(double(base.width()), 1 / metric.p - (metric.p < 2 ? 0.5 : 0));
  }
  if (kind_ == inner_product) common_norm_ = kNormHeadroom * largest_norm(base);
  const Index width = base.width(), stride = std::max<Index>(1, base.count() / kSampleRows);
  Array<double> sum = Array<double>::Zero(width);
  Array<double> low = Array<double>::Constant(width, DBL_MAX), high = -low;
  for (Index i = 0; i < base.count(); i += stride) {
    lift(base.slice(i, i + 1), Role::base, [&](auto value_at, double, double) {
      for (Index k = 0; k < width; ++k) {
        const double value = value_at(k);
        sum[k] += value;
        low[k] = std::min(low[k], value);
        high[k] = std::max(high[k], value);
      }
    });
  }
  if (base.count() == 0 || !sum.allFinite()) return;
  if (kind_ != chi2 && kind_ != intersection) centre_ = sum / divide_up(base.count(), stride);
  const double spread = (high - centre_).max(centre_ - low).maxCoeff();
  if (std::isnormal(spread)) scale_ = std::ldexp(1.0, -std::ilogb(spread));
}

Term Space::term() const {
  if (kind_ == manhattan || kind_ == intersection) return Term::absolute_difference;
  if (kind_ == chebyshev) return Term::largest_difference;
  if (kind_ == chi2) return Term::chi2;
  return kind_ == hamming_bits ? Term::differing_bits : Term::squared_difference;
}

Index Space::extra_width() const {
  return kind_ == cosine || kind_ == inner_product ? 2 : kind_ == intersection ? 1 : 0;
}

bool Space::holds(const Rows& base) const {
  return kind_ != inner_product || largest_norm(base) <= common_norm_;
}

void Space::embed(const Rows& rows, Role role, float* out, Index stride) const {
  const auto narrow = [scale = scale_](double value) {
    const float scaled = float(value * scale);
    return std::copysign(simd::min(std::abs(scaled), kLargest), scaled);
  };
  const Index width = centre_.size(), extras = extra_width();
  const double* centre = centre_.data();
  lift(rows, role, [&](auto value_at, double first_extra, double second_extra) SIGHTKIT_INLINE {
    float* __restrict row = std::exchange(out, out + stride);
    for (Index k = 0; k < width; ++k) row[k] = narrow(value_at(k) - centre[k]);
    if (extras > 0) row[width] = narrow(first_extra);
    if (extras > 1) row[width + 1] = narrow(second_extra);
  });
}

Space::Reach Space::reach(const Rows& queries, Index i) const {
  Reach reach;
  reach.slack_ = kSmallest;
  reach.stretch_ = stretch_;
  reach.inverse_ = 1 / scale_;
  reach.factor_ = kind_ == intersection ? 2 * scale_
                  : kind_ == hellinger  ? std::sqrt(2.0) * scale_
                                        : scale_;
  reach.is_squared_ = kind_ == chi2 || kind_ == cosine || kind_ == inner_product;
  if (kind_ == cosine || kind_ == inner_product) {
    const double radius = scale_ * common_norm_;
    reach.slack_ += 2 * radius * std::sqrt(double(width() + 8) * DBL_EPSILON);
    reach.factor_ = 2 * radius * radius;
    if (kind_ == inner_product) {
      reach.shift_ = reach.factor_;
      reach.factor_ /= common_norm_ * norm_of(queries, i);
    }
    if (!std::isnormal(reach.factor_)) {
      reach.factor_ = reach.shift_ = 0;
      reach.slack_ = kInfinity<double>;
    }
  }
  return reach;
}

}  // namespace sightkit
