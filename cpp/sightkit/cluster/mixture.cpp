#include "sightkit/cluster/mixture.h"

#include "sightkit/cluster/posteriors.h"
#include "sightkit/parallel/pool.h"

namespace sightkit {
namespace {

constexpr Index kRowsPerTask = 3072;
constexpr Index kTasksAtOnce = 64;  // Bounds the memory of sums that wait to be added in order.

// Smaller posteriors change no sum.
template <class Real>
constexpr double kLeast = std::numeric_limits<Real>::epsilon();

// fill(padded rows, number of the first, shares) assigns a batch.
template <class Real, class Fill>
Matrix<double> sum_moments(const Matrix<Real>& means, const Rows& data, Fill fill) {
  Matrix<double> total = Matrix<double>::Zero(means.rows(), 1 + 2 * data.width());
  const Index wave = kRowsPerTask * std::min<Index>(kTasksAtOnce, 8 * num_threads());
  for (Index first = 0; first < data.count(); first += wave) {
    const Index count = std::min(wave, data.count() - first);
    std::vector<Matrix<double>> parts(divide_up(count, kRowsPerTask));
    parallel_chunks(count, kRowsPerTask, [&](Index begin, Index end) {
      Moments<Real> moments(means, 2, 1);
      std::vector<Share> shares;
      for (Index at = first + begin; at < first + end; at += Posteriors<Real>::kBatch) {
        const Matrix<Real> rows =
            padded_rows<Real>(data.slice(at, std::min(first + end, at + Posteriors<Real>::kBatch)));
        fill(rows, at, shares);
        moments.add(rows, shares, nullptr);
      }
      parts[begin / kRowsPerTask] = moments.template unpadded<double>(data.width());
    });
    for (const Matrix<double>& part : parts) total += part;
  }
  return total;
}

template <class Function>
auto with_precision(const Mixture& mixture, const Rows& data, bool precise, Function function) {
  require(mixture.means.cols() == data.width(), "the mixture and the data differ in width");
  return precise ? function(Posteriors<double>(mixture)) : function(Posteriors<float>(mixture));
}

}  // namespace

MixtureMoments mixture_moments(const Mixture& mixture, const Rows& data, bool precise) {
  return with_precision(
      mixture, data, precise, [&]<class Real>(const Posteriors<Real>& posteriors) {
        Array<double> logs(data.count());
        Matrix<double> moments =
            sum_moments(posteriors.means(), data, [&](const auto& rows, Index first, auto& shares) {
              posteriors.assign(rows, kLeast<Real>, shares, &logs[first]);
            });
        return MixtureMoments{std::move(moments), logs.sum()};
      });
}

Matrix<double> labelled_moments(const Matrix<double>& means, const Rows& data,
                                std::span<const Index> labels) {
  require(means.size() > 0 && means.cols() == data.width() && std::ssize(labels) == data.count() &&
              std::ranges::all_of(labels, [&](Index c) { return c >= 0 && c < means.rows(); }),
          "each row needs the number of a component");
  return sum_moments(padded_rows<double>(means), data,
                     [&](const auto& rows, Index first, auto& shares) {
                       shares.clear();
                       for (std::int32_t i = 0; i < rows.rows(); ++i)
                         shares.push_back({i, std::int32_t(labels[first + i]), 1});
                     });
}

void mixture_predict(const Mixture& mixture, const Rows& data, bool precise,
                     double* log_likelihoods, Index* labels, double* table) {
  with_precision(mixture, data, precise, [&]<class Real>(const Posteriors<Real>& posteriors) {
    const Index components = mixture.means.rows();
    parallel_chunks(data.count(), Posteriors<Real>::kBatch, [&](Index begin, Index end) {
      std::vector<Share> shares;
      posteriors.assign(padded_rows<Real>(data.slice(begin, end)), kLeast<Real>, shares,
                        log_likelihoods + begin);
      if (table) std::fill(table + begin * components, table + end * components, 0);
      std::fill(labels + begin, labels + end, 0);
      Array<double> largest = Array<double>::Zero(end - begin);
      for (const auto [row, centre, weight] : shares) {
        if (table) table[(begin + row) * components + centre] = weight;
        if (weight > largest[row]) largest[row] = weight, labels[begin + row] = centre;
      }
    });
  });
}

}  // namespace sightkit
