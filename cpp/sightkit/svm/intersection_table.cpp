#include "sightkit/svm/intersection_table.h"

#include "sightkit/parallel/pool.h"

namespace sightkit {
namespace {

constexpr double kMostBytes = 256 << 20;
// A look-up takes as long as the kernel with this many support vectors, and a machine as these.
constexpr Index kVectorsPerLookUp = 600, kVectorsPerMachine = 12;
constexpr Index kSampleColumns = 16;

// A column's positive values with their rows, ascending.
std::vector<std::pair<double, Index>> sorted_column(const Rows& vectors, Index column) {
  std::vector<std::pair<double, Index>> entries;
  for (Index i = 0; i < vectors.count(); ++i) {
    const double value = vectors.with_row(i, [&](auto row) { return double(row[column]); });
    if (value > 0) entries.emplace_back(value, i);
  }
  std::ranges::sort(entries);
  return entries;
}

std::vector<double> distinct_values(const std::vector<std::pair<double, Index>>& entries) {
  std::vector<double> values{0};
  for (const auto& entry : entries) {
    if (entry.first != values.back()) values.push_back(entry.first);
  }
  return values;
}

}  // namespace

bool IntersectionTable::pays(const Rows& vectors, Index machines, Element query_type) {
  const bool in_bytes = vectors.element() == Element::uint8 && query_type == Element::uint8;
  const Index fewest = (kVectorsPerLookUp + kVectorsPerMachine * machines) * (in_bytes ? 2 : 1);
  if (vectors.count() < fewest) return false;
  double distinct = 0;
  for (Index s = 0; s < kSampleColumns; ++s) {
    const Index column = (2 * s + 1) * vectors.width() / (2 * kSampleColumns);
    distinct += double(distinct_values(sorted_column(vectors, column)).size()) / kSampleColumns;
  }
  return distinct * double(vectors.width() * (2 * machines + 1) * Index{sizeof(double)}) <=
         kMostBytes;
}

IntersectionTable::IntersectionTable(const Rows& vectors, std::span<const Index> counts,
                                     const MatrixView<double>& coefficients,
                                     const Multiclass& scheme)
    : machines_(scheme.machines()), columns_(vectors.width()) {
  Matrix<double> by_machine = Matrix<double>::Zero(vectors.count(), machines_);
  for (Index label = 0, i = 0; label < scheme.classes; ++label) {
    for (const Index end = i + counts[label]; i < end; ++i) {
      for (Index slot = 0; slot < scheme.slots(); ++slot) {
        by_machine(i, scheme.machine(label, slot)) = coefficients(slot, i);
      }
    }
  }
  parallel_chunks(vectors.width(), 16, [&](Index begin, Index end) {
    for (Index k = begin; k < end; ++k) {
      const auto entries = sorted_column(vectors, k);
      auto& [values, sums] = columns_[k];
      values = distinct_values(entries);
      sums.setZero(std::ssize(values), 2 * machines_);
      Index rank = 0;
      for (const auto& [value, i] : entries) {
        rank += value != values[rank];
        sums.row(rank).head(machines_) += value * by_machine.row(i);
        sums.row(rank - 1).tail(machines_) += by_machine.row(i);
      }
      for (Index r = 1; r <= rank; ++r) {
        sums.row(r).head(machines_) += sums.row(r - 1).head(machines_);
        sums.row(rank - r).tail(machines_) += sums.row(rank - r + 1).tail(machines_);
      }
    }
  });
}

// Column by column, so that a table is in the cache and the queries' searches overlap.
void IntersectionTable::add(const Rows& queries, double* decisions) const {
  const Index count = queries.count();
  std::vector<double> values(count);
  std::vector<Index> places(count), who(count);
  for (Index k = 0; k < queries.width(); ++k) {
    if (k % 256 == 0) checkpoint();
    Index open = 0;
    with_type(queries.element(), [&]<class T>(T) {
      for (Index i = 0; i < count; ++i) {
        who[open] = i;
        values[open] = queries.row<T>(i)[k];
        open += values[open] > 0;
      }
    });
    const Column& column = columns_[k];
    std::fill_n(places.begin(), open, 0);
    for (Index size = std::ssize(column.values); size > 1; size -= size / 2) {
      for (Index q = 0; q < open; ++q) {
        places[q] += column.values[places[q] + size / 2] <= values[q] ? size / 2 : 0;
      }
    }
    for (Index q = 0; q < open; ++q) {
      const double* sums = &column.sums(places[q], 0);
      as_array(decisions + who[q] * machines_, machines_) +=
          as_array(sums, machines_) + values[q] * as_array(sums + machines_, machines_);
    }
  }
}

}  // namespace sightkit
