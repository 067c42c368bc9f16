#include "sightkit/distance/top_k.h"

#include <utility>

#include "sightkit/distance/selection.h"

namespace sightkit {
namespace {

constexpr Index kLanes = simd::kLanes<float>;

}  // namespace

TopK::TopK(const Probe& probe, Index k) : probe_(probe), k_(k) { reserve(2 * k + 32); }

void TopK::reserve(Index capacity) {
  capacity_ = capacity;
  rows_.resize(capacity);
  lows_.resize(capacity);
  highs_.resize(capacity + kLanes);
}

void TopK::offer(Index id) {
  if (probe_.is_removed(id)) return;
  if (count_ == capacity_) settle();
  const Neighbor row = probe_.measure(id);
  put(row, 0, kInfinity<float>, row.distance <= furthest_);
}

void TopK::absorb(const TopK& other) {
  limit_ = std::min(limit_, other.limit_);
  for (Index i = 0; i < other.count_; ++i) {
    if (count_ == capacity_) make_room();
    put(other.rows_[i], other.lows_[i], other.highs_[i], other.lows_[i] <= limit_);
  }
}

void TopK::make_room() {
  tighten();
  if (!is_crowded()) return;
  if (capacity_ < most_for(k_)) return reserve(most_for(k_));
  measure_likeliest();
  if (is_crowded()) settle();
}

void TopK::tighten() {
  if (count_ >= k_) {
    std::fill_n(&highs_[count_], kLanes, kInfinity<float>);
    const float high = upper_quantile(highs_.data(), count_, k_);
    if (high < FLT_MAX) limit_ = std::min<double>(limit_, high);
    for (Index i = 0, end = std::exchange(count_, 0); i < end; ++i) {
      put(rows_[i], lows_[i], highs_[i], lows_[i] <= limit_);
    }
  }
  tightened_at_ = count_;
}

// Moves the unmeasured rows that are wanted to the front, and measures them. Returns their number.
template <class IsWanted>
Index TopK::measure_where(IsWanted is_wanted) {
  Index count = 0;
  for (Index i = 0; i < count_; ++i) {
    if (rows_[i].distance != kUnmeasured || !is_wanted(i)) continue;
    std::swap(rows_[i], rows_[count]);
    std::swap(lows_[i], lows_[count]);
    std::swap(highs_[i], highs_[count++]);
  }
  probe_.measure(std::span(rows_).first(count));
  return count;
}

// The likeliest k give a limit that is tighter by the width of an interval.
void TopK::measure_likeliest() {
  const Index count = measure_where([&](Index i) { return highs_[i] <= limit_; });
  if (count == count_) return;
  for (Index i = 0; i < count; ++i) highs_[i] = as_cut(probe_.reach(rows_[i].distance));
  tighten();
}

// Measures what must be measured, and keeps the k nearest in order.
void TopK::settle() {
  measure_likeliest();
  measure_where([](Index) { return true; });
  sort_nearest(std::span(rows_).first(count_), k_);
  tightened_at_ = count_ = std::min(count_, k_);
  for (Index i = 0; i < count_; ++i) {
    lows_[i] = 0;
    highs_[i] = as_cut(probe_.reach(rows_[i].distance));
  }
  if (count_ < k_) return;
  furthest_ = rows_[k_ - 1].distance;
  limit_ = std::min(limit_, probe_.reach(furthest_));
}

std::span<const Neighbor> TopK::finish() {
  if (count_ > tightened_at_) tighten();
  settle();
  return std::span(rows_).first(count_);
}

}  // namespace sightkit
