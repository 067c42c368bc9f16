#include "sightkit/parts/distance_transform.h"

#include <bit>

#include "sightkit/parallel/pool.h"
#include "sightkit/parts/strip.h"

namespace sightkit {
namespace {

constexpr Index kMostPlaces = Index{1} << 30;  // A tag holds x and y in 31 bits.

// Aligned and uninitialised. Eigen allocates those more quickly than `new` does.
template <class V>
class Registers {
 public:
  explicit Registers(Index count) : lanes_(count * simd::kLanesOf<V>) {}
  V* get() { return reinterpret_cast<V*>(lanes_.data()); }
  V& operator[](Index i) { return get()[i]; }

 private:
  Array<simd::LaneOf<V>> lanes_;
};

// These two touch at most `count` values, and are quickest when those fill the register.
template <class Real>
SIGHTKIT_INLINE inline auto load_first(const Real* source, Index count) {
  if (count >= simd::kLanes<Real>) return simd::load(source);
  Real values[simd::kLanes<Real>] = {};
  std::copy_n(source, count, values);
  return simd::load(values);
}

template <class V, class T>
SIGHTKIT_INLINE inline void store_first(T* target, V values, Index count) {
  if (count >= simd::kLanesOf<V>) return simd::store(target, values);
  T lanes[simd::kLanesOf<V>];
  simd::store(lanes, values);
  std::copy_n(lanes, count, target);
}

template <class Real, bool kFinds>
class Transform {
 public:
  Transform(const ScoreMap<const Real>& scores, const Spring& spring, const Anchor& anchor,
            Index reach, const ScoreMap<Real>& best, std::optional<Real> bias, std::int32_t* argmax)
      : scores_(scores),
        best_(best),
        bias_(bias),
        argmax_(argmax),
        across_(
            {scores.columns, best.columns, anchor.x, anchor.stride, reach, spring.ax, spring.bx}),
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
  static constexpr Index kLanes = simd::kLanes<Real>, kEffort = 4;

  // Calls put(i, column i) for i below `columns`. The square's rows from `rows` on repeat the last,
  // so that lanes beyond the map agree with it.
  template <class Get, class Put>
  SIGHTKIT_INLINE static void turn(Index rows, Index columns, Get get, Put put) {
    if (rows >= kLanes && columns >= kLanes) return simd::transpose(get, put);
    simd::transpose([&](Index i) SIGHTKIT_INLINE { return get(std::min(i, rows - 1)); },
                    [&](Index i, auto column) SIGHTKIT_INLINE {
                      if (i < columns) put(i, column);
                    });
  }

  void along_rows(Index begin, Index end) {
    const ScoreMap<const Real> in = scores_;
    const Index width = in.columns, outputs = best_.columns;
    Registers<Reals> values(width + outputs);
    Registers<Tags> found(outputs);
    Reals *lines = values.get(), *best = lines + width;
    for (Index top = begin * kLanes; top < end * kLanes; top += kLanes) {
      const Index count = std::min(kLanes, in.rows - top);
      for (Index x = 0; width >= kLanes && x < width; x += kLanes) {
        const Index at = std::min(x, width - kLanes);
        const Real* corner = &in(top, at);
        turn(
            count, kLanes,
            [&](Index i) SIGHTKIT_INLINE { return simd::load(corner + i * in.stride); },
            [&](Index i, Reals column) SIGHTKIT_INLINE { lines[at + i] = column; });
      }
      for (Index x = 0; width < kLanes && x < width; ++x) {
        for (Index i = 0; i < kLanes; ++i) lines[x][i] = in(top + std::min(i, count - 1), x);
      }
      RowStrip{across_, lines, nullptr, 0, best, found.get()}.solve();
      for (Index x = 0, at = top; x < outputs; x += kLanes, at += in.rows) {
        turn(
            outputs - x, count, [&](Index i) SIGHTKIT_INLINE { return best[x + i]; },
            [out = &halfway_[at]](Index i, Reals row) SIGHTKIT_INLINE { out[i] = row; });
        if constexpr (kFinds) {
          const Tags ys = (simd::lane_numbers<Tag>() + Tag(top)) << shift_;
          turn(
              outputs - x, count, [&](Index i) SIGHTKIT_INLINE { return found[x + i] | ys; },
              [out = &tags_[at]](Index i, Tags row) SIGHTKIT_INLINE { out[i] = row; });
        }
      }
    }
  }

  // A few strips are solved before any is written, since rows are written quickest in long runs.
  void along_columns(Index begin, Index end) {
    constexpr Index kTogether = 4;
    const ScoreMap<Real> out = best_;
    const int shift = shift_;
    const Index room = std::min(kTogether, end - begin) * out.rows;
    Registers<Reals> best(room);
    Registers<Tags> found(kFinds ? room : out.rows);
    for (; begin < end; begin += kTogether) {
      const Index strips = std::min(kTogether, end - begin);
      for (Index k = 0; k < strips; ++k) {
        const Index at = (begin + k) * scores_.rows;
        const Tags* tags = kFinds ? &tags_[at] : nullptr;
        ColumnStrip{down_, &halfway_[at],       tags,
                    shift, &best[k * out.rows], &found[kFinds * k * out.rows]}
            .solve();
      }
      const std::optional<Real> bias = bias_;
      for (Index y = 0; y < out.rows; ++y) {
        for (Index k = 0, x = begin * kLanes; k < strips; ++k, x += kLanes) {
          const Index count = out.columns - x;
          Reals values = best[k * out.rows + y];
          if (!kFinds && bias) values = values + *bias + load_first(&out(y, x), count);
          store_first(&out(y, x), values, count);
          if constexpr (kFinds) {
            const auto packed = simd::convert<std::int32_t>(found[k * out.rows + y]);
            const auto ys = packed >> shift, xs = packed - (ys << shift);
            std::int32_t* points = argmax_ + 2 * (y * out.columns + x);
            store_first(points, simd::interleave<0>(xs, ys), 2 * count);
            if (2 * count <= kLanes) continue;
            store_first(points + kLanes, simd::interleave<1>(xs, ys), 2 * count - kLanes);
          }
        }
      }
    }
  }

  const ScoreMap<const Real> scores_;
  const ScoreMap<Real> best_;
  const std::optional<Real> bias_;
  std::int32_t* argmax_;
  const MoveCosts<Real> across_, down_;
  const Index strips_ = divide_up(best_.columns, kLanes);
  const int shift_ = kFinds ? std::bit_width(std::uint64_t(scores_.columns - 1)) : 0;
  // The result along the rows, one strip of columns after another.
  Registers<Reals> halfway_{strips_ * scores_.rows};
  Registers<Tags> tags_{kFinds * strips_ * scores_.rows};
};

template <bool kFinds, class Real>
void transform(const ScoreMap<const Real>& scores, const Spring& spring, const Anchor& anchor,
               Index reach, const ScoreMap<Real>& best, std::optional<Real> bias,
               std::int32_t* argmax) {
  require(scores.rows * scores.columns <= kMostPlaces, "a map may have at most 2^30 places");
  if (best.rows == 0 || best.columns == 0) return;
  if (scores.rows > 0 && scores.columns > 0) {
    return Transform<Real, kFinds>(scores, spring, anchor, reach, best, bias, argmax).run();
  }
  for (Index y = 0; y < best.rows; ++y) best.array(y) = -kInfinity<Real>;
}

}  // namespace

template <class Real>
void best_moves(const ScoreMap<const Real>& scores, const Spring& spring, const Anchor& anchor,
                Index reach, const ScoreMap<Real>& best, std::optional<Real> bias) {
  check_spring(spring);
  transform<false>(scores, spring, anchor, reach, best, bias, nullptr);
}

template <class Real>
void distance_transform(const ScoreMap<const Real>& first, Index count,
                        std::span<const Spring> springs, Index reach, Real* best,
                        std::int32_t* argmax) {
  require(springs.size() == 1 || std::ssize(springs) == count, "each map needs one spring");
  require(reach >= 0 && reach <= kUnbounded, "the reach is out of range");
  std::ranges::for_each(springs, check_spring);
  const Index rows = first.rows, columns = first.columns, size = rows * columns;
  parallel_chunks(count, chunk_for(8 * size), [&](Index begin, Index end) {
    for (Index k = begin; k < end; ++k) {
      const ScoreMap<const Real> scores{first.row(k * rows), rows, columns, first.stride};
      check_scores(scores, "scores", k);
      transform<true, Real>(scores, springs[springs.size() > 1 ? k : 0], {0, 0, 1}, reach,
                            {best + k * size, rows, columns, columns}, {}, argmax + 2 * k * size);
    }
  });
}

template void best_moves(const ScoreMap<const float>&, const Spring&, const Anchor&, Index,
                         const ScoreMap<float>&, std::optional<float>);
template void best_moves(const ScoreMap<const double>&, const Spring&, const Anchor&, Index,
                         const ScoreMap<double>&, std::optional<double>);
template void distance_transform(const ScoreMap<const float>&, Index, std::span<const Spring>,
                                 Index, float*, std::int32_t*);
template void distance_transform(const ScoreMap<const double>&, Index, std::span<const Spring>,
                                 Index, double*, std::int32_t*);

}  // namespace sightkit
