// The unit that a search visits: up to a cache-full of base rows, and their 8-bit codes if any.
#pragma once

#include <vector>

#include "sightkit/rows.h"

namespace sightkit {

struct Block {
  std::vector<Index> ids;  // Ascending.

  // Empty unless the index keeps codes. The symbols are those of coded_filter.h.
  Array<std::uint8_t> codes;
  Array<float> steps;      // s(y)
  Array<float> offsets;    // |y|^2 - penalty, and infinity for padding
  Array<float> penalties;  // (1 + 1/a) e(y)^2, and room for float32 rounding
  Array<float> errors;     // e(y)
  Array<float> excesses;   // For wide rows that do not round exactly.
  bool is_lossless = true;

  Index count() const { return std::ssize(ids); }
};

}  // namespace sightkit
