// The distance transform of one line, by the upper envelope of its parabolas (Felzenszwalb and
// Huttenlocher 2012). Each place enters the envelope once and leaves it at most once.
//
// Cutting the parabolas off at a reach keeps what that needs: once a later place is the better of
// two, it stays so.
#pragma once

#include <cmath>
#include <vector>

#include "sightkit/rows.h"

namespace sightkit {

// One axis of a transform. Output p rests at place stride * p + anchor, and a move by d from there
// costs a d^2 + b d.
struct Axis {
  Index places, outputs, anchor, stride, reach;
  double a, b;

  Index rest(Index p) const { return stride * p + anchor; }
};

// Calls put(p, the first best place) for each output. If no finite score is within its reach, that
// is any place.
template <class Score, class Put>
void best_by_envelope(const Axis& axis, Score score, Put put) {
  struct Piece {
    double place, score, start;  // It is the best for the rests from `start` on.
  };
  const double reach = double(axis.reach);
  std::vector<Piece> pieces(axis.places + 1);
  Index count = 0;
  for (Index q = 0; q < axis.places; ++q) {
    Piece next{double(q), score(q), -kInfinity<double>};
    if (next.score == -kInfinity<double>) continue;
    for (; count > 0; --count) {
      const Piece& last = pieces[count - 1];
      const double gap = next.place - last.place;
      const double lead =
          last.score - next.score + gap * (axis.b + axis.a * (next.place + last.place));
      const double crossing = axis.a > 0 ? std::floor(lead / (2 * axis.a * gap)) + 1
                              : lead < 0 ? -kInfinity<double>
                                         : kInfinity<double>;
      next.start = std::max(std::min(crossing, last.place + reach + 1), next.place - reach);
      if (next.start > last.start) break;
    }
    pieces[count++] = next;
  }
  for (Index p = 0, piece = 0; p < axis.outputs; ++p) {
    while (piece + 1 < count && pieces[piece + 1].start <= double(axis.rest(p))) ++piece;
    put(p, Index(pieces[piece].place));
  }
}

}  // namespace sightkit
