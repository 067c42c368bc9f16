#include "sightkit/svm/working_set.h"

#include "sightkit/distance/scores.h"

namespace sightkit {
namespace {

constexpr Index kSmallestSet = 64, kLargestSet = 256, kLargestWhole = 512;

// Adds the `count` variables that can move in `direction` and violate optimality most.
void add_violators(const DualVariables& all, const Extremes& extremes, int direction, Index count,
                   std::vector<Index>& places) {
  constexpr Index kLanes = simd::kLanes<float>;
  // 0 for the worst violator, and infinity for what is none.
  Array<float> ranks(round_up(all.size(), kLanes));
  ranks.tail(kLanes).setConstant(kInfinity<float>);
  const double *value = all.value.data(), *gradient = all.gradient.data();
  const double* bound = direction > 0 ? all.high.data() : all.low.data();
  const double worst = direction > 0 ? extremes.top : extremes.bottom,
               per_gap = direction / extremes.gap();
  float* rank = ranks.data();
  for (Index i = 0, end = all.size(); i < end; ++i) {
    const double share = (worst - gradient[i]) * per_gap;
    rank[i] = float((value[i] != bound[i]) & (share < 1) ? share : kInfinity<double>);
  }
  for (const Index taken : places) rank[taken] = kInfinity<float>;

  const auto cut = simd::broadcast(std::min(upper_quantile(rank, all.size(), count), FLT_MAX));
  std::vector<std::pair<double, Index>> best;
  for (Index first = 0; first < all.size(); first += kLanes) {
    const auto keep = [&](int lane) SIGHTKIT_INLINE {
      best.emplace_back(-direction * gradient[first + lane], first + lane);
    };
    simd::for_each_bit(simd::bits_at_most(simd::load(rank + first), cut), keep);
  }
  const auto end = best.begin() + std::min(count, std::ssize(best));
  std::partial_sort(best.begin(), end, best.end());
  for (auto it = best.begin(); it != end; ++it) places.push_back(it->second);
}

}  // namespace

Extremes::Extremes(const DualVariables& v) {
  constexpr Index kLanes = simd::kLanes<double>;
  const auto fold = [](auto& highest, auto& lowest, auto value, auto low, auto high,
                       auto gradient) {
    highest = value < high ? simd::max(gradient, highest) : highest;
    lowest = value > low ? simd::min(gradient, lowest) : lowest;
  };
  simd::Doubles tops = simd::broadcast(top), bottoms = simd::broadcast(bottom);
  Index i = 0;
  for (; i + kLanes <= v.size(); i += kLanes) {
    fold(tops, bottoms, simd::load(&v.value[i]), simd::load(&v.low[i]), simd::load(&v.high[i]),
         simd::load(&v.gradient[i]));
  }
  top = simd::reduce(tops, simd::max);
  bottom = simd::reduce(bottoms, simd::min);
  for (; i < v.size(); ++i) fold(top, bottom, v.value[i], v.low[i], v.high[i], v.gradient[i]);
}

void WorkingSet::choose(const DualVariables& all, const Extremes& extremes, Samples samples,
                        KernelMatrix& kernel) {
  if (is_whole_) return;
  std::vector<Index> next, kept;  // `kept` holds places in the previous set.
  if ((is_whole_ = all.size() <= kLargestWhole)) {
    for (Index i = 0; i < all.size(); ++i) {
      if (all.low[i] < all.high[i]) next.push_back(i);
    }
  } else {
    // Sets grow with the support, since early choices are poor and each costs a kernel row.
    const Index size = std::ssize(places_) == kLargestSet
                           ? kLargestSet
                           : std::clamp<Index>((all.value != 0).count(), kSmallestSet, kLargestSet);
    for (Index k = std::ssize(places_) - 1; k >= 0 && std::ssize(kept) < size / 2; --k) {
      if (all.can_rise(places_[k]) && all.can_fall(places_[k])) kept.push_back(k);
    }
    std::ranges::reverse(kept);
    for (const Index k : kept) next.push_back(places_[k]);
    add_violators(all, extremes, +1, (size - std::ssize(next)) / 2, next);
    add_violators(all, extremes, -1, size - std::ssize(next), next);
  }
  places_ = std::move(next);
  fill_gram(kept, samples, kernel);
}

// The set begins with the variables that had the places `kept` in the previous one.
void WorkingSet::fill_gram(const std::vector<Index>& kept, Samples samples, KernelMatrix& kernel) {
  const Index size = std::ssize(places_), old = std::ssize(kept);
  std::vector<Index> members(size);
  for (Index k = 0; k < size; ++k) members[k] = samples[places_[k]];
  Matrix<float> gram(size, round_up(size, kSmoPadding));
  gram.rightCols(gram.cols() - size).setZero();
  for (Index i = 0; i < old; ++i) {
    for (Index j = 0; j < old; ++j) gram(i, j) = gram_(kept[i], kept[j]);
  }
  // The new variables are the columns, since those are the ones that must be packed.
  kernel.block(members, Samples(members).subspan(old), gram.data() + old, gram.cols());
  gram.block(old, 0, size - old, old) = gram.block(0, old, old, size - old).transpose();
  gram_ = std::move(gram);
}

}  // namespace sightkit
