#include "sightkit/svm/smo.h"

#include "sightkit/parallel/pool.h"
#include "sightkit/simd/vector.h"

namespace sightkit {
namespace {

using simd::Doubles;
using simd::Longs;

constexpr Index kLanes = simd::kLanes<double>;
constexpr double kLeastCurvature = 1e-12;  // Stands in where the kernel is flat or indefinite.

// The largest of the values shown to it, and the first place where it stood.
class Largest {
 public:
  SIGHTKIT_INLINE void show(Doubles values, Index at) {
    const auto is_larger = values > values_;
    values_ = simd::max(values, values_);
    places_ = is_larger ? simd::broadcast(at) : places_;
  }

  double value() const { return simd::reduce(values_, simd::max); }

  Index place() const {
    const Longs lanes = simd::lane_numbers<Index>();
    const Longs never = simd::broadcast(std::numeric_limits<Index>::max());
    return simd::reduce(values_ == value() ? places_ + lanes : never, simd::min);
  }

 private:
  Doubles values_ = simd::broadcast(-kInfinity<double>);
  Longs places_{};
};

}  // namespace

Index smo(const Matrix<float>& kernel, DualVariables& variables, double tolerance,
          Index max_steps) {
  const Index size = variables.size(), padded = round_up(size, kLanes);
  // A barrier is 0 where a variable can move that way, and infinite where it cannot.
  Matrix<double> work = Matrix<double>::Zero(4, padded);
  work.bottomRows(2).setConstant(kInfinity<double>);
  double *gradient = &work(0, 0), *diagonal = &work(1, 0);
  double *rise_barrier = &work(2, 0), *fall_barrier = &work(3, 0);
  const auto set_barriers = [&](Index i) {
    rise_barrier[i] = variables.can_rise(i) ? 0 : kInfinity<double>;
    fall_barrier[i] = variables.can_fall(i) ? 0 : kInfinity<double>;
  };
  for (Index i = 0; i < size; ++i) {
    gradient[i] = variables.gradient[i];
    diagonal[i] = kernel(i, i);
    set_barriers(i);
  }

  const float *rising_row = kernel.data(), *falling_row = kernel.data();
  double step = 0;
  for (Index steps = 0;; ++steps) {
    if (steps % 1024 == 1023) checkpoint();
    Largest rising;
    for (Index k = 0; k < padded; k += kLanes) {
      const Doubles change =
          simd::load_doubles(rising_row + k) - simd::load_doubles(falling_row + k);
      const Doubles updated = simd::load(gradient + k) - step * change;
      simd::store(gradient + k, updated);
      rising.show(updated - simd::load(rise_barrier + k), k);
    }
    const double top = rising.value();
    if (steps >= max_steps || !(top > -kInfinity<double>)) return steps;
    const Index i = rising.place();
    rising_row = &kernel(i, 0);

    Largest gain;
    Doubles gap{};
    for (Index k = 0; k < padded; k += kLanes) {
      const Doubles slope =
          simd::max(top - simd::load(gradient + k) - simd::load(fall_barrier + k), Doubles{});
      const Doubles curvature =
          diagonal[i] + simd::load(diagonal + k) - 2 * simd::load_doubles(rising_row + k);
      gap = simd::max(slope, gap);
      gain.show(slope * slope / simd::max(curvature, simd::broadcast(kLeastCurvature)), k);
    }
    if (!(simd::reduce(gap, simd::max) > tolerance) || !(gain.value() > 0)) return steps;
    const Index j = gain.place();
    falling_row = &kernel(j, 0);

    const double curvature = diagonal[i] + diagonal[j] - 2.0 * rising_row[j];
    const double room_up = variables.high[i] - variables.value[i];
    const double room_down = variables.value[j] - variables.low[j];
    step =
        std::min({(top - gradient[j]) / std::max(curvature, kLeastCurvature), room_up, room_down});
    variables.value[i] = step == room_up ? variables.high[i] : variables.value[i] + step;
    variables.value[j] = step == room_down ? variables.low[j] : variables.value[j] - step;
    set_barriers(i);
    set_barriers(j);
  }
}

}  // namespace sightkit
