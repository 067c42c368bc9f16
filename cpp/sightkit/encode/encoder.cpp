#include "sightkit/encode/encoder.h"

#include <cmath>

#include "sightkit/cluster/posteriors.h"
#include "sightkit/encode/screen.h"
#include "sightkit/parallel/pool.h"

namespace sightkit {
namespace {

constexpr Index kWordBatch = 3072;
constexpr double kLeastPosterior = 1e-3;
constexpr double kLlcRidge = 1e-4;  // As a share of the trace.
constexpr int kMostNeighbors = 32;

// Solves (G + ridge) w = 1 for the products G of the words less the descriptor.
void rebuild_weights(const Matrix<float>& gaps, double* weights) {
  const Index k = gaps.rows();
  double gram[kMostNeighbors][kMostNeighbors], trace = 0;
  for (Index a = 0; a < k; ++a) {
    for (Index b = a; b < k; ++b) gram[a][b] = gaps.row(a).dot(gaps.row(b));
    trace += gram[a][a];
    weights[a] = 1;
  }
  for (Index a = 0; a < k; ++a) gram[a][a] += trace > 0 ? kLlcRidge * trace : 1;
  for (Index a = 0; a < k; ++a) {
    for (Index b = a + 1; b < k; ++b) {
      const double factor = gram[a][b] / gram[a][a];
      for (Index c = b; c < k; ++c) gram[b][c] -= factor * gram[a][c];
      weights[b] -= factor * weights[a];
    }
  }
  for (Index a = k - 1; a >= 0; --a) {
    for (Index b = a + 1; b < k; ++b) weights[a] -= gram[a][b] * weights[b];
    weights[a] /= gram[a][a];
  }
}

void require_positions(const Rows& descriptors, const MatrixView<float>& xy) {
  require(xy.rows() == descriptors.count() && xy.cols() == 2, "each descriptor needs a position");
}

}  // namespace

Encoder::Encoder(const Mixture& centres, std::optional<Projection> projection,
                 const EncoderOptions& options)
    : options_(options),
      projection_(std::move(projection)),
      words_(centres.means),
      narrow_words_(words_.cast<float>()),
      padded_words_(padded_rows<float>(words_)) {
  require(options.order >= 0 && options.order <= 2 && options.neighbors >= 1 &&
              options.neighbors <= kMostNeighbors && options.spread > 0 &&
              (options.coding != Coding::llc || options.order == 0),
          "the order must be 0 to 2, the neighbours 1 to 32, and the spread positive");
  if (options.coding == Coding::posteriors) {
    posteriors_ = std::make_unique<Posteriors<float>>(centres);
    screen_ = std::make_unique<Screen>(centres);
    return;
  }
  const Rows words = narrow_words_.cast<double>() == words_ ? Rows(narrow_words_) : Rows(words_);
  for_bytes_.emplace(words, Metric{}, Element::uint8);
  for_floats_.emplace(words, Metric{}, Element::float32);
}

Encoder::~Encoder() = default;

// Padded rows in the space of the centres.
Matrix<float> Encoder::prepare(const Rows& descriptors, const float* xy, float width,
                               float height) const {
  Matrix<float> rows(descriptors.count(), padded_words_.cols());
  const Index own = projection_ ? projection_->width() : descriptors.width();
  for (Index i = 0; i < rows.rows(); ++i) {
    simd::store(&rows(i, rows.cols() - simd::kLanes<float>), simd::Floats{});
    if (!projection_)
      descriptors.with_row(i,
                           [&](auto row) { rows.row(i).head(own) = row.template cast<float>(); });
  }
  if (projection_) projection_->apply(descriptors, rows);
  for (Index i = 0; options_.position_scale > 0 && i < rows.rows(); ++i) {
    rows(i, own) = float(options_.position_scale) * (xy[2 * i] / width - 0.5f);
    rows(i, own + 1) = float(options_.position_scale) * (xy[2 * i + 1] / height - 0.5f);
  }
  return rows;
}

void Encoder::assign_to_words(const Rows& rows, std::vector<Share>& shares) const {
  const SearchIndex& index = rows.element() == Element::uint8 ? *for_bytes_ : *for_floats_;
  shares.clear();
  if (options_.coding == Coding::nearest) {
    Array<Index> words(rows.count());
    index.nearest(rows, words.data());
    for (std::int32_t i = 0; i < words.size(); ++i)
      shares.push_back({i, std::int32_t(words[i]), 1});
    return;
  }
  const Index k = std::min<Index>(options_.neighbors, words_.rows());
  const NeighborTable near = index.top_k(rows, k, {});
  Matrix<float> gaps(k, rows.width());
  Eigen::RowVectorXf own;
  double weights[kMostNeighbors];
  for (std::int32_t i = 0; i < rows.count(); ++i) {
    if (options_.coding == Coding::llc) {
      rows.with_row(i, [&](auto row) { own = row.template cast<float>(); });
      for (Index j = 0; j < k; ++j) gaps.row(j) = narrow_words_.row(near.ids(i, j)) - own;
      rebuild_weights(gaps, weights);
    } else {
      const auto scaled = [&](Index j) { return near.distances(i, j) / options_.spread; };
      for (Index j = 0; j < k; ++j)
        weights[j] = std::exp((scaled(0) - scaled(j)) * (scaled(0) + scaled(j)) / 2);
    }
    const double total = as_array(weights, k).sum();
    for (Index j = 0; j < k; ++j)
      shares.push_back({i, std::int32_t(near.ids(i, j)), weights[j] / total});
  }
}

Matrix<float> Encoder::encode(const Rows& descriptors, const MatrixView<float>& xy, int levels,
                              float width, float height) const {
  const SpatialPyramid pyramid(levels, width, height);
  if (levels > 0) require_positions(descriptors, xy);
  std::vector<Index> cell_of(descriptors.count());
  for (Index i = 0; levels > 0 && i < descriptors.count(); ++i) {
    cell_of[i] = pyramid.finest_cell(xy(i, 0), xy(i, 1));
  }
  return pyramid.all_levels(pool(descriptors, xy, cell_of, pyramid.finest_cells(), width, height),
                            options_.coding == Coding::llc ? Pooling::max : Pooling::sum);
}

Matrix<float> Encoder::pool(const Rows& descriptors, const MatrixView<float>& xy,
                            std::span<const Index> cell_of, Index cells, float width,
                            float height) const {
  const bool has_position = options_.position_scale > 0, is_changed = has_position || projection_;
  if (has_position) require_positions(descriptors, xy);
  require(cells > 0 && std::ssize(cell_of) == descriptors.count() &&
              std::ranges::all_of(cell_of, [&](Index cell) { return cell >= 0 && cell < cells; }),
          "each descriptor needs one of the cells");
  require(double(cells) * double(words_.rows() * (1 + options_.order * words_.cols())) <= 1 << 30,
          "the code would have more than 2^30 values: use fewer words, levels or regions");
  require(descriptors.count() == 0 ||
              (projection_ ? projection_->width() : descriptors.width()) + 2 * has_position ==
                  words_.cols(),
          "the descriptors do not have the length of the vocabulary");
  const Index step = posteriors_ ? Posteriors<float>::kBatch : kWordBatch;
  Moments<float> moments(padded_words_, options_.order, cells);
  Matrix<float> largest =
                    Matrix<float>::Zero(options_.coding == Coding::llc ? cells : 0, words_.rows()),
                rows;
  std::vector<Share> shares;
  for (Index first = 0; first < descriptors.count(); first += step) {
    checkpoint();
    const Rows batch = descriptors.slice(first, std::min(descriptors.count(), first + step));
    if (is_changed || posteriors_ || options_.order > 0) {
      rows = prepare(batch, has_position ? xy.data() + 2 * first : nullptr, width, height);
    }
    if (posteriors_) {
      screen_->pick(rows, float(-std::log(kLeastPosterior)), shares);
      posteriors_->weigh(rows, kLeastPosterior, shares, nullptr);
    } else {
      assign_to_words(is_changed ? Rows(rows).columns(0, words_.cols()) : batch, shares);
    }
    if (options_.coding != Coding::llc) moments.add(rows, shares, &cell_of[first]);
    for (Index s = 0; largest.size() > 0 && s < std::ssize(shares); ++s) {
      float& most = largest(cell_of[first + shares[s].row], shares[s].centre);
      most = std::max(most, float(shares[s].weight));
    }
  }
  if (largest.size() > 0) return largest;
  Matrix<float> sums = moments.unpadded<float>(words_.cols());
  sums.resize(cells, sums.size() / cells);  // The same number of values, so they stay.
  return sums;
}

}  // namespace sightkit
