#include "sightkit/distance/kd_tree.h"

#include <array>
#include <numeric>

#include "sightkit/parallel/pool.h"

namespace sightkit {
namespace {

constexpr Index kSampleRows = 15;
constexpr Index kRowsPerTask = 4096;

using Layout = PanelLayout<ops::OverReals<float>>;

// Moves the ids that go first to the front, and returns their number. A run of them is judged
// before any moves, so that no read waits for a write whose place is still unknown.
template <class GoesFirst>
Index partition(std::span<Index> ids, GoesFirst goes_first) {
  constexpr Index kRun = 64;
  Index* middle = ids.data();
  for (Index start = 0; start < std::ssize(ids); start += kRun) {
    Index* const run = &ids[start];
    std::uint64_t marks = 0;
    for (Index j = std::min(kRun, std::ssize(ids) - start); j-- > 0;) {
      marks = 2 * marks + goes_first(run[j]);
    }
    simd::for_each_bit(marks, [&](int j) SIGHTKIT_INLINE { std::swap(run[j], *middle++); });
  }
  return middle - ids.data();
}

}  // namespace

KdTree::KdTree(const Space& space, const Rows& base) : width_(space.width()), ids_(base.count()) {
  // The last point is infinitely far away, and fills the unused places of a leaf.
  Matrix<float> points(base.count() + 1, width_);
  points.bottomRows(1).setConstant(kInfinity<float>);
  parallel_chunks(base.count(), kRowsPerTask, [&](Index begin, Index end) {
    space.embed(base.slice(begin, end), Role::base, &points(begin, 0), width_);
  });
  std::iota(ids_.begin(), ids_.end(), 0);
  build(root_, points, ids_);
}

void KdTree::build(Node& node, const Matrix<float>& points, std::span<Index> ids) {
  const Index count = std::ssize(ids);
  const auto fit_box = [&](Index stride) {
    node.low.setZero();
    node.low.head(width_) = points.row(ids[0]);
    node.high = node.low;
    for (Index j = stride; j < count; j += stride) {
      const float* point = &points(ids[j], 0);
      for (Index k = 0; k < width_; ++k) {
        node.low[k] = std::min(node.low[k], point[k]);
        node.high[k] = std::max(node.high[k], point[k]);
      }
    }
  };
  node.ids = ids;
  if (count <= kLeafRows) {
    std::array<Index, kLeafRows> places;
    std::fill(std::ranges::copy(ids, places.begin()).out, places.end(), points.rows() - 1);
    const Layout layout(width_);
    node.panels.resize(layout.size(kLeafRows));
    layout.put(node.panels.data(), 0, Rows(points).select(places));
    return fit_box(1);
  }

  // A sample chooses the axis and the split. If that goes badly, the true median does.
  const Index stride = count / kSampleRows;
  fit_box(stride);
  (node.high - node.low).maxCoeff(&node.axis);
  const auto key = [values = &points(0, node.axis), width = width_](Index id) {
    return values[id * width];
  };
  float sample[kSampleRows];
  for (Index s = 0; s < kSampleRows; ++s) sample[s] = key(ids[s * stride]);
  node.split = sample[0];
  for (const float value : sample) {
    const Index below = std::ranges::count_if(sample, [&](float other) { return other < value; });
    node.split = below == kSampleRows / 2 ? value : node.split;
  }
  Index middle = partition(ids, [key, split = node.split](Index id) { return key(id) < split; });
  if (std::min(middle, count - middle) < count / 8) {
    middle = count / 2;
    std::ranges::nth_element(ids, ids.begin() + middle, {}, key);
    node.split = key(ids[middle]);
  }

  node.children = std::make_unique<Node[]>(2);
  const auto build_child = [&](Index side) {
    build(node.children[side], points, side ? ids.subspan(middle) : ids.first(middle));
  };
  if (count > kRowsPerTask) {
    parallel_for(2, build_child);
  } else {
    build_child(0);
    build_child(1);
  }
  node.low = node.children[0].low.min(node.children[1].low);
  node.high = node.children[0].high.max(node.children[1].high);
}

void KdTree::score_leaf(Term term, const Point& query, Index width, const Node& leaf,
                        float* scores) {
  const auto run = [&]<class Op>(Op) {
    const float* operands = query.data();
    const PanelRange<Op> range{
        leaf.panels.data(), width * Op::kWidth, 0, kLeafRows / Op::kWidth, 0, width};
    run_tiles<Op>(&operands, 1, range, [scores](int, Index j, simd::Floats sums) SIGHTKIT_INLINE {
      simd::store(scores + j, sums);
    });
  };
  if (term == Term::squared_difference) return run(ops::SquaredDifference<float>{});
  if (term == Term::absolute_difference) return run(ops::AbsoluteDifference<float>{});
  run(ops::LargestDifference<float>{});
}

}  // namespace sightkit
