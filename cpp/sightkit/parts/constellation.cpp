#include "sightkit/parts/constellation.h"

#include <tuple>

#include "sightkit/parallel/pool.h"
#include "sightkit/simd/vector.h"

namespace sightkit {
namespace {

constexpr Index kLanes = simd::kLanes<double>;
constexpr double kNone = -kInfinity<double>;

// Padded to whole registers with forbidden ones.
struct Candidates {
  Array<double> x, y, scores;
  double most;
};

template <class Real>
Candidates best_candidates(const ScoreMap<Real>& map, Index limit) {
  std::vector<std::tuple<bool, Real, Index, Index>> ranked;
  for (Index y = 0; y < map.rows; ++y) {
    if (y % 16 == 0) checkpoint();
    for (Index x = 0; x < map.columns; ++x) {
      if (map(y, x) > kNone) ranked.emplace_back(!is_peak(map, x, y), -map(y, x), y, x);
    }
  }
  const Index count = std::min(limit, Index(ranked.size()));
  std::ranges::partial_sort(ranked, ranked.begin() + count);
  const Array<double> zeros = Array<double>::Zero(round_up(count, kLanes));
  Candidates kept{zeros, zeros, zeros + kNone, count ? -std::get<1>(ranked[0]) : kNone};
  for (Index i = 0; i < count; ++i) {
    const auto [is_slope, loss, y, x] = ranked[i];
    kept.x[i] = double(x), kept.y[i] = double(y), kept.scores[i] = -loss;
  }
  return kept;
}

class Search {
 public:
  Search(const Constellation& model, const std::vector<Candidates>& candidates)
      : model_(model), candidates_(candidates), means_(parts_ + 1, model.means), choices_(parts_) {
    places_.resize(parts_);
  }

  Placement run() {
    branch(0, 0);
    return best_;
  }

 private:
  struct Choice {
    double bound, score;
    Index candidate;
  };

  template <class V>
  SIGHTKIT_INLINE V cost(Index placed, Index part, V x, V y) const {
    const double* form = &model_.costs(placed, 3 * part);
    const V dx = x - means_[placed](part, 0), dy = y - means_[placed](part, 1);
    return (form[0] * dx + form[1] * dy) * dx + form[2] * dy * dy;
  }

  void place(Index part, Index candidate) {
    const double x = candidates_[part].x[candidate], y = candidates_[part].y[candidate];
    places_[part] = {Index(x), Index(y), 0};
    const Matrix<double>& before = means_[part];
    const double dx = x - before(part, 0), dy = y - before(part, 1);
    for (Index later = part + 1; later < parts_; ++later) {
      const double* gain = &model_.gains(part, 4 * later);
      means_[part + 1](later, 0) = before(later, 0) + gain[0] * dx + gain[1] * dy;
      means_[part + 1](later, 1) = before(later, 1) + gain[2] * dx + gain[3] * dy;
    }
  }

  // At least what the open parts can add.
  double bound(Index placed) const {
    double shared = 0, free = 0, loss = 0;
    for (Index part = placed; part < parts_; ++part) {
      const Candidates& open = candidates_[part];
      simd::Doubles with_all = simd::broadcast(kNone), with_share = with_all;
      for (Index i = 0; i < open.scores.size(); i += kLanes) {
        const auto costs = cost(placed, part, simd::load(&open.x[i]), simd::load(&open.y[i]));
        const auto scores = simd::load(&open.scores[i]);
        with_all = simd::max(with_all, scores - costs);
        with_share = simd::max(with_share, scores - model_.shares[placed] * costs);
      }
      shared += simd::reduce(with_share, simd::max);
      free += open.most;
      loss = std::max(loss, open.most - simd::reduce(with_all, simd::max));
    }
    return std::min(shared, free - loss);
  }

  void branch(Index part, double score) {
    if (part == parts_) {
      best_ = {score, places_};
      return;
    }
    const Candidates& open = candidates_[part];
    double free = 0;
    for (Index later = part + 1; later < parts_; ++later) free += candidates_[later].most;
    std::vector<Choice>& choices = choices_[part];
    choices.clear();
    for (Index i = 0; i < open.scores.size(); ++i) {
      const double with = score + open.scores[i] - cost(part, part, open.x[i], open.y[i]);
      if (!(with + free > best_.score)) continue;
      if (++bounds_ % 256 == 0) checkpoint();
      place(part, i);
      if (const double most = with + bound(part + 1); most > best_.score) {
        choices.push_back({most, with, i});
      }
    }
    std::ranges::sort(choices, std::greater{}, &Choice::bound);
    for (const Choice& choice : choices) {
      if (choice.bound <= best_.score) break;
      place(part, choice.candidate);
      branch(part + 1, choice.score);
    }
  }

  const Constellation& model_;
  const std::vector<Candidates>& candidates_;
  const Index parts_ = model_.means.rows();
  std::vector<Matrix<double>> means_;  // For each number of placed parts.
  std::vector<std::vector<Choice>> choices_;
  std::vector<Place> places_;
  Placement best_{kNone, {}};
  Index bounds_ = 0;
};

}  // namespace

template <class Real>
Placement best_constellation(const Constellation& model, const std::vector<ScoreMap<Real>>& maps) {
  const Index parts = std::ssize(maps);
  require(model.means.rows() == parts && model.means.cols() == 2 && model.costs.rows() == parts &&
              model.costs.cols() == 3 * parts && model.gains.rows() == parts &&
              model.gains.cols() == 4 * parts && std::ssize(model.shares) == parts &&
              model.candidates > 0,
          "the constellation does not fit its maps");
  std::vector<Candidates> candidates(parts);
  parallel_for(parts, [&](Index i) { candidates[i] = best_candidates(maps[i], model.candidates); });
  return Search(model, candidates).run();
}

template Placement best_constellation(const Constellation&, const std::vector<ScoreMap<float>>&);
template Placement best_constellation(const Constellation&, const std::vector<ScoreMap<double>>&);

}  // namespace sightkit
