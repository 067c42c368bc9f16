// The kernel between training samples, as the solver reaches it: through two operations.
#pragma once

#include <memory>
#include <vector>

#include "sightkit/svm/kernel.h"

namespace sightkit {

using Samples = std::span<const Index>;

// The columns of some samples. Problems that hold the same object share its cached rows.
class KernelColumns {
 public:
  virtual ~KernelColumns() = default;

  // values[j] -= the sum over i of weights[i] K(rows[i], column j). Safe from several threads.
  virtual void subtract(Samples rows, std::span<const double> weights, double* values) = 0;
};

// Values are rounded to float32, as in LIBSVM, and do not depend on the state of the cache.
class KernelMatrix {
 public:
  // `data` must outlive the result. Sums are in float64 if `precise`, else in float32 or integers.
  static std::unique_ptr<KernelMatrix> make(const Rows& data, const Kernel& kernel, bool precise,
                                            Index cache_bytes);
  virtual ~KernelMatrix() = default;

  // out[i * stride + j] = K(rows[i], columns[j]).
  virtual void block(Samples rows, Samples columns, float* out, Index stride) = 0;

  virtual std::unique_ptr<KernelColumns> columns(Samples samples) = 0;

  virtual Index evaluations() const = 0;

  // The time to compute a value, in units of the time to subtract one that is at hand.
  virtual double cost() const = 0;
  // How many values stay at hand.
  virtual Index capacity() const = 0;
};

}  // namespace sightkit
