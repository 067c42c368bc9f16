#include "sightkit/retrieve/votes.h"

#include <bit>
#include <numeric>

#include "sightkit/parallel/pool.h"
#include "sightkit/retrieve/signatures.h"
#include "sightkit/simd/bytes.h"

namespace sightkit {
namespace {

using Vote = Votes::Vote;

constexpr Index kLanes = simd::kLanes<float>, kLongsPerLoad = simd::kLanes<std::int64_t>;
constexpr Index kFeaturesAtOnce = 128, kVotesAtOnce = 8192;
constexpr Index kFeaturesPerLine = 4, kFeaturesAhead = 256;
static_assert(kSignatureLongs == 2);

// From one signature, repeated along `query`, to each of `kLanes`.
SIGHTKIT_INLINE inline simd::Floats distances(const std::uint64_t* signatures, simd::Longs query) {
  const auto halves = [&](int load) SIGHTKIT_INLINE {
    const auto count = [&](int n) SIGHTKIT_INLINE {
      const auto stored = simd::load_as<simd::Longs>(signatures + n * kLongsPerLoad);
      return simd::Ints(simd::count_bits(stored ^ query));
    };
    return simd::every_second<0>(count(load), count(load + 1));
  };
  const simd::Ints a = halves(0), b = halves(2);
  return simd::convert<float>(simd::every_second<0>(a, b) + simd::every_second<1>(a, b));
}

// Asks for the signatures of a run of words, a fixed way ahead of the scan. The lists are short and
// far apart, so the hardware would not find them in time.
class Lookahead {
 public:
  Lookahead(const InvertedFile& file, std::span<const Index> words) : file_(file), words_(words) {
    for (Index n = 0; n < kFeaturesAhead; n += kLanes) step();
  }

  SIGHTKIT_INLINE void step() {
    while (next_ >= end_) {
      if (words_.empty()) return;
      if (const Index word = words_.front(); word >= 0) {
        next_ = file_.start(word);
        end_ = file_.start(word + 1);
      }
      words_ = words_.subspan(1);
    }
    for (Index n = 0; n < kLanes; n += kFeaturesPerLine) {
      __builtin_prefetch(file_.signature(std::min(next_ + n, end_)));
    }
    file_.prefetch_image(next_);
    next_ += kLanes;
  }

 private:
  const InvertedFile& file_;
  std::span<const Index> words_;
  Index next_ = 0, end_ = 0;
};

// Calls found(feature, distance) for each feature of the word that lies within the limit.
template <class Found>
void scan(const InvertedFile& file, Index word, const std::uint64_t* signature, int limit,
          Lookahead& ahead, Found found) {
  const simd::Longs query = simd::interleave<0>(simd::broadcast(std::int64_t(signature[0])),
                                                simd::broadcast(std::int64_t(signature[1])));
  const simd::Floats most = simd::broadcast(float(limit));
  const Index end = file.start(word + 1), total = file.feature_count();
  std::uint64_t last[kLanes * kSignatureLongs];
  for (Index first = file.start(word); first < end; first += kLanes) {
    ahead.step();
    const std::uint64_t* stored = file.signature(first);
    if (first + kLanes > total) [[unlikely]] {  // Other lists may be read past their ends.
      std::fill(std::copy(stored, file.signature(total), last), std::end(last), 0);
      stored = last;
    }
    const simd::Floats apart = distances(stored, query);
    for (auto near = simd::bits_at_most(apart, most); near; near &= near - 1) {
      const int lane = std::countr_zero(near);
      if (first + lane < end) found(first + lane, apart[lane]);
    }
  }
}

// Makes one vote of two that are from the same query feature and for the same image.
bool absorb(Vote& vote, const Vote& next) {
  if (vote.image != next.image || vote.from != next.from) return false;
  const float total = vote.total + next.total;
  if (next.agreement > vote.agreement) vote = next;
  vote.total = total;
  return true;
}

std::vector<Vote> collect(const InvertedFile& file, const FeatureView& query, Index begin,
                          Index end, std::span<const float> kernel) {
  const int limit = int(kernel.size()) - 1;
  const Index each = query.words.cols(), *words = query.words.data();
  Lookahead ahead(file, {words + begin * each, words + end * each});
  std::vector<Vote> votes;
  for (Index probe = begin * each; probe < end * each; ++probe) {
    if (words[probe] < 0) continue;
    const auto from = std::int32_t(probe / each);
    const float weight = file.weight(words[probe]);
    scan(file, words[probe], query.signatures.data() + probe * kSignatureLongs, limit, ahead,
         [&](Index feature, float distance) {
           const float agreement = kernel[int(distance)];
           const Vote vote{file.image(feature), from,     std::uint32_t(feature), weight,
                           agreement,           agreement};
           if (votes.empty() || !absorb(votes.back(), vote)) votes.push_back(vote);
         });
  }
  return votes;
}

// Sets the shares of one image's votes, and returns the sum of the kernel.
class Tally {
 public:
  double operator()(std::span<Vote> votes, const Array<float>& query_weights) {
    const std::uint32_t size = std::bit_ceil(std::uint32_t(4 * votes.size()));
    table_.assign(size, {});
    const auto entry_of = [&](const Vote& vote) -> Entry& {
      std::uint32_t at = std::uint64_t{vote.feature * kScatter} * size >> 32;
      while (table_[at].best && table_[at].best->feature != vote.feature)
        at = (at + 1) & (size - 1);
      return table_[at];
    };
    entries_.resize(votes.size());
    for (Index i = 0; const Vote& vote : votes) {
      Entry& entry = *(entries_[i++] = &entry_of(vote));
      entry.total += vote.agreement;
      if (!entry.best || vote.agreement > entry.best->agreement) entry.best = &vote;
    }
    double sum = 0;
    for (Index i = 0; Vote& vote : votes) {
      const Entry& entry = *entries_[i++];
      const float share = vote.agreement * vote.agreement / std::sqrt(vote.total * entry.total);
      sum += share * vote.weight * query_weights[vote.from];
      vote.share = entry.best == &vote ? share : 0;
    }
    return sum;
  }

 private:
  static constexpr std::uint32_t kScatter = 2654435769u;  // 2^32 over the golden ratio.

  struct Entry {
    const Vote* best = nullptr;
    float total = 0;
  };
  std::vector<Entry> table_;
  std::vector<Entry*> entries_;
};

}  // namespace

Votes::Votes(const InvertedFile& file, const FeatureView& query, std::span<const float> kernel)
    : file_(file), frames_(query.frames), starts_(file.image_count() + 1) {
  query.check(file.word_count());
  require(std::all_of(kernel.begin(), kernel.end(), [](float s) { return s > 0 && s <= 1; }),
          "agreements must be above 0 and at most 1");
  std::vector<std::vector<Vote>> parts(divide_up(query.count(), kFeaturesAtOnce));
  parallel_chunks(query.count(), kFeaturesAtOnce, [&](Index begin, Index end) {
    parts[begin / kFeaturesAtOnce] = collect(file, query, begin, end, kernel);
  });

  for (const auto& part : parts) {
    for (const Vote& vote : part) ++starts_[vote.image + 1];
  }
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  votes_.resize(starts_.back());
  ends_ = starts_;
  for (auto& part : parts) {
    checkpoint();
    for (const Vote& vote : part) {
      Index& end = ends_[vote.image];
      if (end == starts_[vote.image] || !absorb(votes_[end - 1], vote)) votes_[end++] = vote;
    }
    part = std::vector<Vote>();
  }
  score(query);
}

void Votes::score(const FeatureView& query) {
  Array<float> weights(query.count());
  for (Index i = 0; i < query.count(); ++i) weights[i] = file_.weight(query.words(i, 0));
  const double norm = weights.cast<double>().matrix().norm();
  const Index images = file_.image_count();
  scores_.setZero(images);
  const Index chunk = images * kVotesAtOnce / (std::ssize(votes_) + 1) + 1;
  parallel_chunks(images, chunk, [&](Index begin, Index end) {
    Tally tally;
    for (Index image = begin; image < end; ++image) {
      const std::span own(votes_.data() + starts_[image], votes_.data() + ends_[image]);
      const double norms = norm * file_.norm(image);
      if (own.empty() || norms == 0) continue;
      scores_[image] = float(std::min(1.0, tally(own, weights) / norms));
    }
  });
}

std::vector<Index> Votes::best(Index count) const {
  std::vector<Index> images;
  for (Index image = 0; image < scores_.size(); ++image) {
    if (scores_[image] > 0) images.push_back(image);
  }
  const auto end = images.begin() + std::clamp<Index>(count, 0, std::ssize(images));
  std::partial_sort(images.begin(), end, images.end(), [&](Index a, Index b) {
    return scores_[a] > scores_[b] || (scores_[a] == scores_[b] && a < b);
  });
  images.erase(end, images.end());
  return images;
}

std::vector<Fit> Votes::verify(std::span<const Index> images, Size query,
                               const FitOptions& options) const {
  const MatrixView<float> frames(frames_.data(), frames_.rows(), frames_.cols());
  std::vector<Fit> fits(images.size());
  parallel_for(std::ssize(images), [&](Index n) {
    const Index image = images[n];
    require(image >= 0 && image < file_.image_count(), "there is no such image");
    std::vector<std::pair<float, Index>> order;
    for (Index i = starts_[image]; i < ends_[image]; ++i) {
      if (votes_[i].share > 0) order.emplace_back(-votes_[i].share, i);
    }
    std::sort(order.begin(), order.end());
    std::vector<Pair> pairs;
    pairs.reserve(order.size());
    for (const auto& [_, i] : order) {
      pairs.push_back({frame_at(frames, votes_[i].from), file_.frame(votes_[i].feature, image)});
    }
    fits[n] = fit_map(pairs, query, file_.size(image), options);
  });
  return fits;
}

}  // namespace sightkit
