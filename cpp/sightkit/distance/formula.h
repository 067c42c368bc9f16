// Any distance or kernel as a function of one sum: outer(scale * sum term(lift x, lift y) + shift).
#pragma once

#include "sightkit/distance/panels.h"

namespace sightkit {

enum class Lift {
  none,
  root,       // The square root of each value.
  unit,       // Scaled to length 1, unless zero.
  with_mass,  // With the row's sum as one more column.
};

enum class Outer { none, root, exp, power, tanh, not_negative };

struct Formula {
  Term term;
  Lift lift = Lift::none;
  double scale = 1, shift = 0;
  Outer outer = Outer::none;
  int degree = 1;  // Of Outer::power.

  // The same function, in the form that is quicker for queries like these.
  Formula suited_to(const Rows& queries) const {
    return {sightkit::suited_to(term, queries), lift, scale, shift, outer, degree};
  }
};

// Base rows, packed so that a formula can be evaluated against any queries.
class FormulaBlock {
 public:
  // `queries` stands for all that will come: it only decides whether bytes can stay bytes.
  FormulaBlock(const Formula& formula, const Rows& base, const Rows& queries, Element result);

  Index count() const { return panels_.count(); }

  // out[i * stride + j] = the formula for query i and base row j, on the calling thread.
  template <class Real>
  void evaluate(const Rows& queries, Real* out, Index stride) const;

 private:
  Formula formula_;
  Panels panels_;
  Array<double> gains_;  // Bytes stay bytes under Lift::unit, and their products are scaled.
};

// The whole matrix, in parallel. Half of it is mirrored if `x` and `y` are the same rows.
template <class Real>
void fill_matrix(const Formula& formula, const Rows& x, const Rows& y, Real* out);

}  // namespace sightkit
