#include "sightkit/parts/scanner.h"

#include <cmath>

#include "sightkit/parallel/pool.h"
#include "sightkit/simd/vector.h"

namespace sightkit {
namespace {

using Box = Eigen::RowVector4d;

constexpr Index kFiltersPerBatch = 12;

const Level* level_of(const Pyramid& pyramid, Index root_level, bool is_fine) {
  return pyramid.level(root_level - (is_fine ? pyramid.shape().per_octave : 0));
}

Box box_of(const Pyramid& pyramid, const Template& model, Index root_level, Index number, Index x,
           Index y) {
  const TemplatePart& part = model.parts[number];
  const auto [across, down] = number ? std::array{0.0, 0.0} : model.inset;
  const double left = double(x - pyramid.shape().pad_x), top = double(y - pyramid.shape().pad_y);
  return level_of(pyramid, root_level, part.is_fine)->cell_size *
         Box(left + across, top + down, left + part.width - across, top + part.height - down);
}

// Places count from the corner of the padding, which is half as wide an octave below.
Tree padded(Tree tree, const PyramidShape& shape) {
  for (TreePart& part : tree.parts) {
    for (Anchor& anchor : part.anchors) {
      anchor.x -= (anchor.stride - 1) * shape.pad_x;
      anchor.y -= (anchor.stride - 1) * shape.pad_y;
    }
  }
  return tree;
}

struct Peak {
  float score;
  Index x, y;
};

template <class T>
void keep_best(std::vector<T>& items, Index limit) {
  std::ranges::stable_sort(items, std::greater{}, &T::score);
  if (std::ssize(items) > limit) items.resize(limit);
}

std::vector<Peak> find_peaks(const ScoreMap<float>& scores, float threshold) {
  constexpr Index kLanes = simd::kLanes<float>;
  threshold = std::max(threshold, std::numeric_limits<float>::lowest());
  std::vector<Peak> peaks;
  for (Index y = 0; y < scores.rows; ++y) {
    const float* row = scores.row(y);
    for (Index start = 0; start < scores.columns; start += kLanes) {
      const Index end = std::min(start + kLanes, scores.columns);
      const bool is_whole = end >= kLanes;
      if (is_whole &&
          !simd::bits_at_most(simd::broadcast(threshold), simd::load(row + end - kLanes)))
        continue;
      for (Index x = start; x < end; ++x) {
        if (row[x] >= threshold && is_peak(scores, x, y)) peaks.push_back({row[x], x, y});
      }
    }
  }
  return peaks;
}

// `first` is the box at place (0, 0), and `step` the size of a cell.
void confine(const ScoreMap<float>& scores, const Box& first, double step, const Box& target,
             const Targets& rule) {
  const auto shared = [&](int axis, Index cells) {
    const double shift = step * double(cells);
    return std::max(0.0, std::min(first[axis + 2] + shift, target[axis + 2]) -
                             std::max(first[axis] + shift, target[axis]));
  };
  const auto area = [](const Box& box) { return (box[2] - box[0]) * (box[3] - box[1]); };
  for (Index y = 0; y < scores.rows; ++y) {
    const double height = shared(1, y);
    if (height == 0 && rule.least > 0) scores.array(y) = -kInfinity<float>;
    for (Index x = 0; height > 0 && x < scores.columns; ++x) {
      const double both = shared(0, x) * height, ratio = both / (area(first) + area(target) - both);
      scores(y, x) =
          ratio >= rule.least ? scores(y, x) + float(rule.pull * ratio) : -kInfinity<float>;
    }
  }
}

void confine(const std::vector<ScoreMap<float>>& maps, const Pyramid& pyramid, Index level,
             const Template& model, const Targets& targets) {
  auto map = maps.begin();
  for (Index i = 0; i < std::ssize(model.parts); ++i) {
    const double step = level_of(pyramid, level, model.parts[i].is_fine)->cell_size;
    const Index type = targets.types.empty() ? -1 : targets.types[i];
    for (int t = 0; t < model.parts[i].types; ++t, ++map) {
      if (type >= 0 && type != t) {
        for (Index y = 0; y < map->rows; ++y) map->array(y) = -kInfinity<float>;
      } else if (targets.boxes.row(i).allFinite()) {
        confine(*map, box_of(pyramid, model, level, i, 0, 0), step, targets.boxes.row(i), targets);
      }
    }
  }
}

}  // namespace

Scanner::Scanner(std::vector<Template> templates) : templates_(std::move(templates)) {
  require(!templates_.empty(), "there are no templates");
  for (Index number = 0; number < std::ssize(templates_); ++number) {
    Template& model = templates_[number];
    require(model.parts.size() == templates_[0].parts.size(),
            "the templates must have equally many parts");
    const auto joins = [&](const Batch& batch) {
      const Template& first = templates_[batch.begin];
      return std::ssize(batch.filters) < kFiltersPerBatch &&
             first.first_level == model.first_level &&
             first.parts[0].width == model.parts[0].width &&
             first.parts[0].height == model.parts[0].height;
    };
    if (batches_.empty() || !joins(batches_.back())) batches_.push_back({number, number, {}, {}});
    Batch& batch = batches_.back();
    ++batch.end;
    const float* weights = model.weights.data();
    for (const TemplatePart& part : model.parts) {
      const Index group = std::ranges::find_if(batch.groups,
                                               [&](const Group& other) {
                                                 return other.is_fine == part.is_fine &&
                                                        other.filters.width() == part.width &&
                                                        other.filters.height() == part.height;
                                               }) -
                          batch.groups.begin();
      if (group == std::ssize(batch.groups)) {
        batch.groups.push_back({part.is_fine, Filters(part.width, part.height)});
      }
      for (int t = 0; t < part.types; ++t, weights += part.width * part.height * kChannels) {
        batch.filters.push_back({group, batch.groups[group].filters.add(weights, model.mirrored)});
      }
    }
    model.weights = std::vector<float>();
  }
}

Placements Scanner::search(const Pyramid& pyramid, std::span<const double> thresholds, Index limit,
                           const Targets* targets) const {
  require(thresholds.size() == templates_.size() && limit >= 0, "each template needs a threshold");
  const Index parts = std::ssize(templates_[0].parts), batches = std::ssize(batches_);
  require(!targets || (targets->boxes.rows() == parts && targets->boxes.cols() == 4 &&
                       (targets->types.empty() || std::ssize(targets->types) == parts) &&
                       std::isfinite(targets->pull)),
          "each part needs a target");
  std::vector<std::vector<Found>> lists(pyramid.size() * batches);
  parallel_for(std::ssize(lists), [&](Index task) {
    lists[task] =
        search_batch(pyramid, task / batches, batches_[task % batches], thresholds, limit, targets);
  });
  std::vector<Found> found;
  for (auto& list : lists) std::ranges::move(list, std::back_inserter(found));
  keep_best(found, limit);
  return tabulate(pyramid, found);
}

std::vector<Scanner::Found> Scanner::search_batch(const Pyramid& pyramid, Index level,
                                                  const Batch& batch,
                                                  std::span<const double> thresholds, Index limit,
                                                  const Targets* targets) const {
  const auto fits = [&](const Group& group) {
    const Level* cells = level_of(pyramid, level, group.is_fine);
    return cells && group.filters.fit(*cells);
  };
  if (level < templates_[batch.begin].first_level) return {};
  if (!std::ranges::all_of(batch.groups, fits)) return {};
  std::vector<Matrix<float>> scores;
  for (const Group& group : batch.groups) {
    scores.push_back(group.filters.score(*level_of(pyramid, level, group.is_fine)));
  }
  std::vector<Found> found;
  auto filter = batch.filters.begin();
  for (Index number = batch.begin; number < batch.end; ++number) {
    const Template& model = templates_[number];
    std::vector<ScoreMap<float>> maps;
    for (const TemplatePart& part : model.parts) {
      const Level& cells = *level_of(pyramid, level, part.is_fine);
      for (int t = 0; t < part.types; ++t) {
        const auto [group, i] = *filter++;
        maps.push_back(batch.groups[group].filters.map(scores[group], i, cells));
      }
    }
    if (targets) confine(maps, pyramid, level, model, *targets);
    const Tree tree = padded(model.tree, pyramid.shape());
    const TreeSolver<float> solver(tree, std::move(maps));
    std::vector<Peak> peaks = find_peaks(solver.best(), float(thresholds[number]));
    keep_best(peaks, limit);
    for (const auto& [score, x, y] : peaks) {
      found.push_back({score, number, level, solver.placement(x, y)});
    }
  }
  keep_best(found, limit);
  return found;
}

Placements Scanner::tabulate(const Pyramid& pyramid, const std::vector<Found>& found) const {
  const Index count = std::ssize(found), parts = std::ssize(templates_[0].parts);
  const PyramidShape& shape = pyramid.shape();
  Placements table{Array<double>(count), Matrix<Index>(count, 2 + 3 * parts),
                   Matrix<double>(count, 4 * parts), Matrix<Index>::Zero(count, 2 * parts)};
  for (Index row = 0; row < count; ++row) {
    const auto& [score, number, level, places] = found[row];
    const Template& model = templates_[number];
    table.scores[row] = score;
    table.places(row, 0) = number, table.places(row, 1) = level;
    for (Index i = 0; i < parts; ++i) {
      const auto [x, y, type] = places[i];
      table.places.row(row).segment<3>(2 + 3 * i) << x, y, type;
      table.boxes.row(row).segment<4>(4 * i) = box_of(pyramid, model, level, i, x, y);
      if (i == 0) continue;
      const Anchor& anchor = model.tree.parts[i].anchors[type];
      const Place& parent = places[model.parts[i].parent];
      const Index dx = x - shape.pad_x - anchor.stride * (parent.x - shape.pad_x) - anchor.x;
      const Index dy = y - shape.pad_y - anchor.stride * (parent.y - shape.pad_y) - anchor.y;
      table.moves.row(row).segment<2>(2 * i) << (model.mirrored ? -dx : dx), dy;
    }
  }
  return table;
}

Matrix<std::int8_t> Scanner::describe(const Pyramid& pyramid,
                                      const MatrixView<Index>& places) const {
  require(places.rows() > 0 && places.cols() == 2 + 3 * std::ssize(templates_[0].parts) &&
              places.minCoeff() >= 0 && places.col(0).maxCoeff() < std::ssize(templates_),
          "the placements are malformed");
  Matrix<std::int8_t> codes(places.rows(), templates_[places(0, 0)].codes());
  for (Index row = 0; row < places.rows(); ++row) {
    const Template& model = templates_[places(row, 0)];
    require(model.codes() == codes.cols(), "the placements are of templates of different sizes");
    std::int8_t* out = &codes(row, 0);
    for (Index i = 0; i < std::ssize(model.parts); ++i) {
      const TemplatePart& part = model.parts[i];
      const Level* level = level_of(pyramid, places(row, 1), part.is_fine);
      require(level, "a placement is on a level that the pyramid lacks");
      level->copy(places(row, 2 + 3 * i), places(row, 3 + 3 * i), part.width, part.height,
                  model.mirrored, out);
      out += part.width * part.height * kChannels;
    }
  }
  return codes;
}

}  // namespace sightkit
