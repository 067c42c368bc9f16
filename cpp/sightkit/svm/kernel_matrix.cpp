#include "sightkit/svm/kernel_matrix.h"

#include <atomic>

#include "sightkit/parallel/pool.h"
#include "sightkit/svm/row_cache.h"

namespace sightkit {
namespace {

// values -= the weighted sum of the rows, four rows to a pass over `values`.
void subtract_rows(std::span<const float* const> rows, std::span<const double> weights, Index count,
                   double* values) {
  std::size_t i = 0;
  for (; i + 4 <= rows.size(); i += 4) {
    const float *a = rows[i], *b = rows[i + 1], *c = rows[i + 2], *d = rows[i + 3];
    const double wa = weights[i], wb = weights[i + 1], wc = weights[i + 2], wd = weights[i + 3];
    for (Index j = 0; j < count; ++j)
      values[j] -= (wa * a[j] + wb * b[j]) + (wc * c[j] + wd * d[j]);
  }
  for (; i < rows.size(); ++i) {
    const double weight = weights[i];
    for (Index j = 0; j < count; ++j) values[j] -= weight * rows[i][j];
  }
}

class GivenMatrix : public KernelMatrix {
 public:
  explicit GivenMatrix(const Rows& gram) : gram_(gram) {
    require(gram.count() == gram.width(), "a precomputed kernel must be square");
  }

  void block(Samples rows, Samples columns, float* out, Index stride) override {
    for (std::size_t i = 0; i < rows.size(); ++i) {
      gram_.with_row(rows[i], [&](auto row) {
        for (std::size_t j = 0; j < columns.size(); ++j)
          out[i * stride + j] = float(row[columns[j]]);
      });
    }
  }

  std::unique_ptr<KernelColumns> columns(Samples samples) override {
    return std::make_unique<Columns>(gram_, samples);
  }

  Index evaluations() const override { return 0; }
  double cost() const override { return 0; }
  Index capacity() const override { return gram_.count() * gram_.width(); }

 private:
  class Columns : public KernelColumns {
   public:
    Columns(const Rows& gram, Samples samples)
        : gram_(gram), samples_(samples.begin(), samples.end()) {}

    void subtract(Samples rows, std::span<const double> weights, double* values) override {
      const Index count = std::ssize(samples_);
      if (count == 0) return;
      const bool is_range =
          std::ranges::is_sorted(samples_) && samples_.back() - samples_[0] < count;
      if (is_range && gram_.element() == Element::float32) {
        std::vector<const float*> starts;
        for (const Index i : rows) starts.push_back(gram_.row<float>(i).data() + samples_[0]);
        return subtract_rows(starts, weights, count, values);
      }
      for (std::size_t i = 0; i < rows.size(); ++i) {
        gram_.with_row(rows[i], [&, weight = weights[i]](auto row) {
          for (Index j = 0; j < count; ++j) values[j] -= weight * float(row[samples_[j]]);
        });
      }
    }

   private:
    Rows gram_;
    std::vector<Index> samples_;
  };

  Rows gram_;
};

class ComputedMatrix : public KernelMatrix {
 public:
  ComputedMatrix(const Rows& data, const Kernel& kernel, bool precise, Index cache_bytes)
      : data_(data),
        formula_(kernel.formula().suited_to(data)),
        result_(precise ? Element::float64 : Element::float32),
        cache_(cache_bytes) {}

  void block(Samples rows, Samples columns, float* out, Index stride) override {
    constexpr Index kColumns = 64;
    const Index per_task =
        kColumns * divide_up(32 * chunk_for(std::ssize(rows) * data_.width()), kColumns);
    parallel_chunks(std::ssize(columns), per_task, [&](Index begin, Index end) {
      evaluate(pack(columns.subspan(begin, end - begin)), rows, out + begin, stride);
    });
  }

  std::unique_ptr<KernelColumns> columns(Samples samples) override {
    return std::make_unique<Columns>(*this, samples);
  }

  Index evaluations() const override { return evaluations_; }
  double cost() const override { return 2 + double(data_.width() * data_.element_bytes()) / 80; }
  Index capacity() const override { return cache_.capacity(); }

 private:
  FormulaBlock pack(Samples samples) const {
    return {formula_, data_.select(samples), data_, result_};
  }

  void evaluate(const FormulaBlock& block, Samples rows, float* out, Index stride) {
    evaluations_ += std::ssize(rows) * block.count();
    if (result_ == Element::float32) return block.evaluate(data_.select(rows), out, stride);
    Matrix<double> wide(rows.size(), block.count());
    block.evaluate(data_.select(rows), wide.data(), wide.cols());
    for (Index i = 0; i < wide.rows(); ++i) {
      for (Index j = 0; j < wide.cols(); ++j) {
        // Nothing this small matters to the solver, and subnormal numbers would slow it.
        out[i * stride + j] = std::abs(wide(i, j)) < 1e-35 ? 0 : float(wide(i, j));
      }
    }
  }

  class Columns : public KernelColumns {
   public:
    Columns(ComputedMatrix& matrix, Samples samples)
        : matrix_(matrix),
          first_key_(matrix.column_sets_++ * matrix.data_.count()),
          count_(std::ssize(samples)),
          blocks_(divide_up(count_, kBlockColumns)) {
      parallel_chunks(count_, kBlockColumns, [&](Index begin, Index end) {
        blocks_[begin / kBlockColumns] =
            std::make_unique<FormulaBlock>(matrix.pack(samples.subspan(begin, end - begin)));
      });
    }

    void subtract(Samples rows, std::span<const double> weights, double* values) override {
      constexpr std::size_t kBatch = 512;  // Bounds the memory of the rows that are being computed.
      for (std::size_t first = 0; first < rows.size(); first += kBatch) {
        const std::size_t count = std::min(kBatch, rows.size() - first);
        subtract_batch(rows.subspan(first, count), weights.subspan(first, count), values);
      }
    }

   private:
    static constexpr Index kBlockColumns = 1024;

    void subtract_batch(Samples rows, std::span<const double> weights, double* values) {
      RowCache& cache = matrix_.cache_;
      std::vector<RowCache::Row> held(rows.size());
      std::vector<Index> missing, places;
      for (std::size_t i = 0; i < rows.size(); ++i) {
        if ((held[i] = cache.find(first_key_ + rows[i]))) continue;
        missing.push_back(rows[i]);
        places.push_back(Index(i));
      }
      const Index kept =
          std::min(std::ssize(missing), cache.capacity() / 2 / std::max<Index>(count_, 1));
      for (Index m = 0; m < kept; ++m) held[places[m]] = cache.allocate(count_);

      parallel_chunks(count_, kBlockColumns, [&](Index begin, Index end) {
        std::vector<const float*> starts(rows.size());
        for (std::size_t i = 0; i < rows.size(); ++i)
          starts[i] = held[i] ? &held[i][begin] : nullptr;
        Matrix<float> fresh(missing.size(), end - begin);
        matrix_.evaluate(*blocks_[begin / kBlockColumns], missing, fresh.data(), fresh.cols());
        for (Index m = 0; m < fresh.rows(); ++m) {
          starts[places[m]] = &fresh(m, 0);
          if (m < kept) std::copy_n(&fresh(m, 0), fresh.cols(), &held[places[m]][begin]);
        }
        subtract_rows(starts, weights, end - begin, values + begin);
      });
      for (Index m = 0; m < kept; ++m)
        cache.insert(first_key_ + missing[m], held[places[m]], count_);
    }

    ComputedMatrix& matrix_;
    Index first_key_, count_;
    std::vector<std::unique_ptr<FormulaBlock>> blocks_;
  };

  Rows data_;
  Formula formula_;
  Element result_;
  RowCache cache_;
  std::atomic<Index> column_sets_ = 0, evaluations_ = 0;
};

}  // namespace

std::unique_ptr<KernelMatrix> KernelMatrix::make(const Rows& data, const Kernel& kernel,
                                                 bool precise, Index cache_bytes) {
  if (kernel.kind == KernelKind::precomputed) return std::make_unique<GivenMatrix>(data);
  return std::make_unique<ComputedMatrix>(data, kernel, precise, cache_bytes);
}

}  // namespace sightkit
