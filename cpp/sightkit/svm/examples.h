// Training examples, as the linear solvers reach them: a product with the weights, and a step
// along.
#pragma once

#include <variant>

#include "sightkit/rows.h"
#include "sightkit/simd/vector.h"

namespace sightkit {

template <class T>
double dot_doubles(const T* x, const double* w, Index count) {
  constexpr Index kLanes = simd::kLanes<double>, kChains = 4;
  simd::Doubles sums[kChains] = {};
  Index k = 0;
  for (; k + kChains * kLanes <= count; k += kChains * kLanes) {
    SIGHTKIT_UNROLL
    for (Index c = 0; c < kChains; ++c) {
      sums[c] += simd::load_doubles(x + k + c * kLanes) * simd::load(w + k + c * kLanes);
    }
  }
  for (; k + kLanes <= count; k += kLanes) sums[0] += simd::load_doubles(x + k) * simd::load(w + k);
  double total = simd::reduce((sums[0] + sums[1]) + (sums[2] + sums[3]), simd::add);
  for (; k < count; ++k) total += x[k] * w[k];
  return total;
}

// Rows of a matrix. The last weight is that of one more column, whose values are all `bias`.
template <class T>
struct DenseExamples {
  const T* values;
  Index count, columns;
  double bias;

  Index weights() const { return columns + 1; }
  Index entries() const { return columns; }

  double dot(Index i, const double* w) const {
    return dot_doubles(values + i * columns, w, columns) + bias * w[columns];
  }

  // Calls visit(place of a weight, value).
  template <class Visit>
  SIGHTKIT_INLINE void for_each(Index i, Visit visit) const {
    const T* x = values + i * columns;
    for (Index k = 0, end = columns; k < end; ++k) visit(k, double(x[k]));
    visit(columns, bias);
  }

  void prefetch(Index i) const {
    Rows(reinterpret_cast<const std::uint8_t*>(values), count, columns * Index{sizeof(T)})
        .prefetch(i);
  }
};

// Compressed sparse rows without repeated columns, and with the same bias column.
struct SparseExamples {
  const double* values;
  const std::int32_t* places;
  const Index* starts;
  Index count, columns;
  double bias;

  Index weights() const { return columns + 1; }
  Index entries() const { return starts[count] / count; }

  double dot(Index i, const double* w) const {
    double even = bias * w[columns], odd = 0;
    Index at = starts[i];
    for (; at + 1 < starts[i + 1]; at += 2) {
      even += values[at] * w[places[at]];
      odd += values[at + 1] * w[places[at + 1]];
    }
    return even + odd + (at < starts[i + 1] ? values[at] * w[places[at]] : 0);
  }

  template <class Visit>
  SIGHTKIT_INLINE void for_each(Index i, Visit visit) const {
    for (Index at = starts[i], end = starts[i + 1]; at < end; ++at) visit(places[at], values[at]);
    visit(columns, bias);
  }

  void prefetch(Index i) const {
    const Index size = starts[i + 1] - starts[i];
    Rows(values + starts[i], 1, size).prefetch(0);
    Rows(reinterpret_cast<const std::uint8_t*>(places + starts[i]), 1, 4 * size).prefetch(0);
  }
};

// Sparse examples that also have runs of 8-bit values, each run at a place of the example's choice.
struct BlockExamples {
  SparseExamples rest;
  const std::int8_t* values;  // For each example, its blocks one after the other.
  const Index* places;        // Examples x blocks.
  std::span<const Index> sizes;
  Index count, width;

  Index weights() const { return rest.weights(); }
  Index entries() const { return width + rest.entries(); }

  template <class Visit>
  SIGHTKIT_INLINE void for_each_block(Index i, Visit visit) const {
    const std::int8_t* x = values + i * width;
    for (Index b = 0; b < std::ssize(sizes); x += sizes[b++]) {
      visit(x, places[i * std::ssize(sizes) + b], sizes[b]);
    }
  }

  double dot(Index i, const double* w) const {
    double total = rest.dot(i, w);
    for_each_block(i, [&](const std::int8_t* x, Index place, Index size) {
      total += dot_doubles(x, w + place, size);
    });
    return total;
  }

  template <class Visit>
  SIGHTKIT_INLINE void for_each(Index i, Visit visit) const {
    for_each_block(i, [=](const std::int8_t* __restrict x, Index place, Index size) {
      for (Index k = 0; k < size; ++k) visit(place + k, double(x[k]));
    });
    rest.for_each(i, visit);
  }

  void prefetch(Index i) const {
    Rows(reinterpret_cast<const std::uint8_t*>(values), count, width).prefetch(i);
  }
};

// Any of them behind one interface. A call costs nothing beside the row that it reads.
class Examples {
 public:
  template <class Kind>
  explicit Examples(Kind kind) : kind_(kind) {}

  template <class Function>
  decltype(auto) visit(Function function) const {
    return std::visit(function, kind_);
  }

  Index count() const {
    return visit([](const auto& x) { return x.count; });
  }
  Index weights() const {
    return visit([](const auto& x) { return x.weights(); });
  }
  Index entries() const {
    return visit([](const auto& x) { return x.entries(); });
  }  // Of a typical row.
  void prefetch(Index i) const {
    visit([&](const auto& x) { x.prefetch(i); });
  }

  double dot(Index i, const double* w) const {
    return visit([&](const auto& x) { return x.dot(i, w); });
  }
  void add(Index i, double step, double* w) const {
    visit([&](const auto& x) {
      x.for_each(i, [=](Index k, double value) { w[k] += step * value; });
    });
  }
  void add_squares(Index i, double step, double* w) const {
    visit([&](const auto& x) {
      x.for_each(i, [=](Index k, double value) { w[k] += step * value * value; });
    });
  }

  // `zeros` is as long as the weights, and is all zeros again afterwards.
  double dot_examples(Index i, Index j, double* zeros) const {
    add(i, 1, zeros);
    const double product = dot(j, zeros);
    add(i, -1, zeros);
    return product;
  }

 private:
  std::variant<DenseExamples<std::int8_t>, DenseExamples<std::uint8_t>, DenseExamples<float>,
               DenseExamples<double>, SparseExamples, BlockExamples>
      kind_;
};

}  // namespace sightkit
