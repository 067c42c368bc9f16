// The float32 space in which a search rules rows out before it computes any exact distance.
//
// Each metric becomes a true metric between embedded rows, so that the triangle inequality turns a
// rounding error of the rows into a bound on the error of their distance:
//
//   euclidean, manhattan, chebyshev   the rows, centred
//   hellinger       Euclidean distance of the roots
//   cosine          Euclidean distance of the unit rows
//   inner_product   Euclidean distance after all rows are lengthened to one norm: base rows along
//                   an extra axis, queries by scaling
//   intersection    Manhattan distance, with the row's sum as an extra column
//   chi2            the root of chi2
//   minkowski       Euclidean distance below p = 2 and Chebyshev above, which only bound it
//
// Centring and a power-of-two scale make the result independent of the data's offset and unit.
#pragma once

#include "sightkit/distance/metric.h"
#include "sightkit/distance/panels.h"

namespace sightkit {

enum class Role { base, query };

class Space {
 public:
  // Embedded values are clamped here, so that their squares can be summed in float32.
  static constexpr float kLargest = 1e15f;
  // Differences below this vanish when they are squared in float32.
  static constexpr double kSmallest = 1e-15;
  // Nothing is ruled out for a query further than this from the centre.
  static constexpr double kFurthestQuery = 1e9;

  // `for_bytes`: rows of uint8 are expected on one side at least, and should embed without error.
  Space(Metric metric, const Rows& base, bool for_bytes);

  Term term() const;
  bool is_euclidean() const { return term() == Term::squared_difference; }
  // Whether the metric is term() of the rows as they are, in their own unit.
  bool keeps_bytes() const { return keeps_bytes_; }

  // An embedded row has the data's columns and then `extra_width()` more. In a Euclidean space a
  // base row and a query never use the same extra column.
  Index width() const { return centre_.size() + extra_width(); }
  Index extra_width() const;

  // Whether base rows that came later can be embedded too.
  bool holds(const Rows& base) const;

  // Row i goes to out + i * stride.
  void embed(const Rows& rows, Role role, float* out, Index stride) const;
  void embed(const Rows& rows, Index i, Role role, float* out) const {
    embed(rows.slice(i, i + 1), role, out, 0);
  }

  // Maps an exact distance from one query to an upper bound of the distance in this space.
  class Reach {
   public:
    double operator()(double distance) const {
      const double value = factor_ * distance + shift_;
      return (is_squared_ ? __builtin_sqrt(std::max(value, 0.0)) : value) * (1 + 1e-9) + slack_;
    }
    // The other way, where the space only scales the metric.
    double lower_inverse(double value) const { return (value - slack_) * (1 - 1e-9) * inverse_; }
    // No row that the metric puts before one at `value` in this space lies beyond the result.
    double beyond(double value) const { return value * stretch_ + 2 * slack_; }

   private:
    friend class Space;
    double factor_ = 1, inverse_ = 1, shift_ = 0, stretch_ = 1;
    double slack_ = 0;  // How far float64 rounding in the exact distance can move it.
    bool is_squared_ = false;
  };
  Reach reach(const Rows& queries, Index i) const;

 private:
  template <class Use>
  void lift(const Rows& rows, Role role, Use use) const;

  MetricKind kind_;
  double stretch_ = 1;
  Array<double> centre_;
  double scale_ = 1;
  double common_norm_ = 1;  // For cosine and inner_product.
  bool keeps_bytes_;
};

}  // namespace sightkit
