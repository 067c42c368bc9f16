#include "sightkit/parts/distance_transform.h"

#include <bit>
#include <memory>

#include "sightkit/parallel/pool.h"
#include "sightkit/parts/strip.h"

namespace sightkit {
namespace {

constexpr Index kMostPlaces = Index{1} << 30;  // A tag holds x and y in 31 bits.

template <class V>
auto registers(Index count) {
  return std::make_unique_for_overwrite<V[]>(count);
}

// Copies `count` values, which is quickest when they fill the register.
template <class V, class T>
SIGHTKIT_INLINE inline void store_first(T* target, V values, Index count) {
  if (count >= simd::kLanesOf<V>) return simd::store(target, values);
  for (Index i = 0; i < count; ++i) target[i] = values[i];
}

template <class Real, bool kFinds>
class Transform {
 public:
  Transform(const ScoreMap<const Real>& scores, const Spring& spring, const Anchor& anchor,
            Index reach, const ScoreMap<Real>& best, std::int32_t* argmax)
      : scores_(scores),
        best_(best),
        argmax_(argmax),
        across_({scores.columns, best.columns, anchor.x, anchor.stride, reach, spring.ax, spring.bx}),
        down_({scores.rows, best.rows, anchor.y, anchor.stride, reach, spring.ay, spring.by}) {}

  void run() {
    parallel_chunks(divide_up(scores_.rows, kLanes), chunk_for(kEffort * kLanes * scores_.columns),
                    [this](Index begin, Index end) { along_rows(begin, end); });
    parallel_chunks(strips_, chunk_for(kEffort * kLanes * scores_.rows),
                    [this](Index begin, Index end) { along_columns(begin, end); });
  }

 private:
  using RowStrip = Strip<Real, kFinds ? Trace::place : Trace::nothing>;
  using ColumnStrip = Strip<Real, kFinds ? Trace::tag : Trace::nothing>;
  using Reals = typename RowStrip::Reals;
  using Tag = typename RowStrip::Tag;
  using Tags = typename RowStrip::Tags;
  static constexpr Index kLanes = simd::kLanes<Real>, kEffort = 8;

  // Lanes beyond the map repeat its last line, so that they agree with it.
  void along_rows(Index begin, Index end) {
    const Index width = scores_.columns, outputs = best_.columns;
    const auto lines = registers<Reals>(width + outputs);
    const auto found = registers<Tags>(outputs);
    Reals* best = &lines[width];
    for (Index top = begin * kLanes; top < end * kLanes; top += kLanes) {
      const Index count = std::min(kLanes, scores_.rows - top);
      const auto row = [&](Index i) { return scores_.row(top + std::min(i, count - 1)); };
      for (Index x = 0; x < width; x += kLanes) {
        const Index at = std::min(x, width - kLanes);
        if (at < 0) break;
        simd::transpose([&](int i) SIGHTKIT_INLINE { return simd::load(row(i) + at); },
                        [&](int i, Reals column) SIGHTKIT_INLINE { lines[at + i] = column; });
      }
      for (Index x = 0; width < kLanes && x < width; ++x) {
        for (Index i = 0; i < kLanes; ++i) lines[x][i] = row(i)[x];
      }
      RowStrip{across_, lines.get(), nullptr, 0, best, found.get()}.solve();
      for (Index strip = 0; strip < strips_; ++strip) {
        const auto x = [&](int i) { return std::min(strip * kLanes + i, outputs - 1); };
        const Index at = strip * scores_.rows + top;
        simd::transpose([&](int i) SIGHTKIT_INLINE { return best[x(i)]; },
                        [&](int i, Reals values) SIGHTKIT_INLINE {
                          if (i < count) halfway_[at + i] = values;
                        });
        if constexpr (kFinds) {
          const Tags ys = (simd::lane_numbers<Tag>() + Tag(top)) << shift_;
          simd::transpose([&](int i) SIGHTKIT_INLINE { return found[x(i)] | ys; },
                          [&](int i, Tags tags) SIGHTKIT_INLINE {
                            if (i < count) tags_[at + i] = tags;
                          });
        }
      }
    }
  }

  void along_columns(Index begin, Index end) {
    const ScoreMap<Real> out = best_;
    const int shift = shift_;
    const auto best = registers<Reals>(out.rows);
    const auto found = registers<Tags>(out.rows);
    for (Index strip = begin; strip < end; ++strip) {
      const Index at = strip * scores_.rows, left = strip * kLanes, count = out.columns - left;
      const Tags* tags = kFinds ? &tags_[at] : nullptr;
      ColumnStrip{down_, &halfway_[at], tags, shift, best.get(), found.get()}.solve();
      for (Index y = 0; y < out.rows; ++y) {
        store_first(&out(y, left), best[y], count);
        if constexpr (kFinds) {
          const auto packed = simd::convert<std::int32_t>(found[y]);
          const auto ys = packed >> shift, xs = packed - (ys << shift);
          std::int32_t* points = argmax_ + 2 * (y * out.columns + left);
          store_first(points, simd::interleave<0>(xs, ys), 2 * count);
          if (2 * count <= kLanes) continue;
          store_first(points + kLanes, simd::interleave<1>(xs, ys), 2 * count - kLanes);
        }
      }
    }
  }

  const ScoreMap<const Real> scores_;
  const ScoreMap<Real> best_;
  std::int32_t* argmax_;
  const MoveCosts<Real> across_, down_;
  const Index strips_ = divide_up(best_.columns, kLanes);
  const int shift_ = kFinds ? std::bit_width(std::uint64_t(scores_.columns - 1)) : 0;
  // The result along the rows, one strip of columns after another.
  std::unique_ptr<Reals[]> halfway_ = registers<Reals>(strips_ * scores_.rows);
  std::unique_ptr<Tags[]> tags_ = registers<Tags>(kFinds * strips_ * scores_.rows);
};

template <bool kFinds, class Real>
void transform(const ScoreMap<const Real>& scores, const Spring& spring, const Anchor& anchor,
               Index reach, const ScoreMap<Real>& best, std::int32_t* argmax) {
  require(scores.rows * scores.columns <= kMostPlaces, "a map may have at most 2^30 places");
  if (best.rows == 0 || best.columns == 0) return;
  if (scores.rows > 0 && scores.columns > 0) {
    return Transform<Real, kFinds>(scores, spring, anchor, reach, best, argmax).run();
  }
  for (Index y = 0; y < best.rows; ++y) best.array(y) = -kInfinity<Real>;
}

}  // namespace

template <class Real>
void best_moves(const ScoreMap<const Real>& scores, const Spring& spring, const Anchor& anchor,
                Index reach, const ScoreMap<Real>& best) {
  check_spring(spring);
  transform<false>(scores, spring, anchor, reach, best, nullptr);
}

template <class Real>
void distance_transform(const ScoreMap<const Real>& first, Index count,
                        std::span<const Spring> springs, Index reach, Real* best,
                        std::int32_t* argmax) {
  require(springs.size() == 1 || std::ssize(springs) == count, "each map needs one spring");
  std::ranges::for_each(springs, check_spring);
  const Index rows = first.rows, columns = first.columns, size = rows * columns;
  parallel_chunks(count, chunk_for(8 * size), [&](Index begin, Index end) {
    for (Index k = begin; k < end; ++k) {
      const ScoreMap<const Real> scores{first.row(k * rows), rows, columns, first.stride};
      check_scores(scores, "scores", k);
      transform<true, Real>(scores, springs[springs.size() > 1 ? k : 0], {0, 0, 1}, reach,
                            {best + k * size, rows, columns, columns}, argmax + 2 * k * size);
    }
  });
}

template void best_moves(const ScoreMap<const float>&, const Spring&, const Anchor&, Index,
                         const ScoreMap<float>&);
template void best_moves(const ScoreMap<const double>&, const Spring&, const Anchor&, Index,
                         const ScoreMap<double>&);
template void distance_transform(const ScoreMap<const float>&, Index, std::span<const Spring>,
                                 Index, float*, std::int32_t*);
template void distance_transform(const ScoreMap<const double>&, Index, std::span<const Spring>,
                                 Index, double*, std::int32_t*);

}  // namespace sightkit
