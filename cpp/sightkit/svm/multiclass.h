// How two-class machines make up a classifier, and where each keeps its coefficients.
#pragma once

#include "sightkit/rows.h"

namespace sightkit {

// One against one: a machine for each pair a < b, in the order (0,1), (0,2) ... (1,2) ..., positive
// for a. As in LIBSVM, a sample has one coefficient, or slot, for each class but its own.
// One against the rest: machine and slot c are positive for class c.
struct Multiclass {
  Index classes;
  bool against_rest = false;

  Index slots() const { return against_rest ? classes : classes - 1; }
  Index machines() const { return against_rest ? classes : classes * (classes - 1) / 2; }

  // The machine in which samples of class `own` use `slot`.
  Index machine(Index own, Index slot) const {
    if (against_rest) return slot;
    const Index a = std::min(own, slot), b = std::max(own, slot + 1);
    return a * (2 * classes - a - 1) / 2 + (b - a - 1);
  }

  int sign(Index own, Index slot) const {
    return (against_rest ? slot == own : slot >= own) ? 1 : -1;
  }
};

}  // namespace sightkit
