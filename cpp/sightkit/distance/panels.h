// Base rows packed for the register tile, and their sums against any queries.
#pragma once

#include "sightkit/rows.h"

namespace sightkit {

// What is summed over the columns of two rows.
enum class Term {
  product,
  squared_difference,
  absolute_difference,
  largest_difference,  // The maximum, not the sum.
  minimum,             // Of values that are not negative.
  chi2,                // Likewise.
  differing_bits,
  // The same sums by a way that passes over the zeros of a query.
  sparse_minimum,
  sparse_chi2,
};

// Sums of byte products over more columns than this could leave 32 bits.
inline constexpr Index kWidestByteRow = 1 << 15;

// The quicker form of `term` for queries like these.
Term suited_to(Term term, const Rows& queries);

class Panels {
 public:
  // The type in which to sum `term` over x and y for results of type `result`: exact integers where
  // both hold bytes and the term allows it, and otherwise `result` itself.
  static Element working_type(Term term, const Rows& x, const Rows& y, Element result);

  Panels() = default;
  Panels(Term term, Element working_type, const Rows& base);

  Index count() const { return count_; }

  // out[i * stride + j] = the sum over query i and base row j, on the calling thread. `Real` is the
  // working type unless that is bytes. A pair gets the same bits in whatever company it comes.
  template <class Real>
  void sums(const Rows& queries, Real* out, Index stride) const;

 private:
  template <class Op>
  void pack(const Rows& base);
  template <class Op, class Real>
  void byte_sums(const Rows& queries, Real* out, Index stride) const;
  template <class Op, class Real>
  void real_sums(const Rows& queries, Real* out, Index stride) const;

  template <class Real>
  void sparse_sums(const Rows& queries, Real* out, Index stride) const;

  Term term_ = Term::product;
  Element working_type_ = Element::float32;
  Index count_ = 0, width_ = 0;
  Array<std::uint8_t> packed_;
  Array<std::int32_t> row_constants_;  // For bytes: the part of each sum that needs no query.
};

}  // namespace sightkit
