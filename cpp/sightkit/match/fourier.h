// Fourier transforms for correlation, of as many sequences at once as a register has lanes.
//
// Lengths are powers of two. The forward transform decimates in frequency and the inverse in time,
// so a spectrum stays in a scrambled order. Products of spectra do not mind, and nothing is sorted.
#pragma once

#include <bit>
#include <complex>
#include <numbers>
#include <vector>

#include "sightkit/rows.h"
#include "sightkit/simd/vector.h"

namespace sightkit {

template <class Real>
struct Complexes {
  simd::Vector<Real> re, im;

  Complexes operator+(const Complexes& other) const { return {re + other.re, im + other.im}; }
  Complexes operator-(const Complexes& other) const { return {re - other.re, im - other.im}; }

  // Times x + iy, of numbers or of registers.
  Complexes times(auto x, auto y) const { return {re * x - im * y, re * y + im * x}; }
};

template <class Real>
class Fourier {
 public:
  explicit Fourier(Index length) : length_(length), turns_(length) {
    for (Index k = 0; k < length; ++k)
      turns_[k] = std::polar(1.0, -2 * std::numbers::pi * double(k) / double(length));
  }

  void forward(Complexes<Real>* values) const {
    Index span = length_;
    for (; span >= 4; span /= 4) quarters<false>(values, span);
    if (span == 2) pairs(values);
  }

  // Of `forward`, times the length.
  void inverse(Complexes<Real>* values) const {
    const bool has_pairs = std::countr_zero(std::uint64_t(length_)) % 2;
    if (has_pairs) pairs(values);
    for (Index span = has_pairs ? 8 : 4; span <= length_; span *= 4) quarters<true>(values, span);
  }

 private:
  void pairs(Complexes<Real>* values) const {
    for (Complexes<Real>*x = values, *end = values + length_; x < end; x += 2) {
      const Complexes<Real> a = x[0], b = x[1];
      x[0] = a + b, x[1] = a - b;
    }
  }

  // Radix-4 butterflies between the quarters of each span.
  template <bool Inverse>
  void quarters(Complexes<Real>* values, Index span) const {
    const Index quarter = span / 4, step = length_ / span;
    for (Index k = 0; k < quarter; ++k) {
      const std::complex<Real> turns[] = {turns_[k * step], turns_[2 * k * step],
                                          turns_[3 * k * step]};
      for (Index first = k, end = length_; first < end; first += span) {
        Complexes<Real>* at = values + first;
        Complexes<Real> a = at[0], b = at[quarter], c = at[2 * quarter], d = at[3 * quarter];
        const auto turn = [&]() SIGHTKIT_INLINE {
          constexpr Real kSign = Inverse ? -1 : 1;
          b = b.times(turns[0].real(), kSign * turns[0].imag());
          c = c.times(turns[1].real(), kSign * turns[1].imag());
          d = d.times(turns[2].real(), kSign * turns[2].imag());
        };
        if (Inverse && k > 0) turn();
        const Complexes<Real> even = a + c, odd = b + d, gap = a - c,
                              cross = Inverse ? d - b : b - d;
        a = even + odd, c = even - odd;
        b = {gap.re + cross.im, gap.im - cross.re}, d = {gap.re - cross.im, gap.im + cross.re};
        if (!Inverse && k > 0) turn();
        at[0] = a, at[quarter] = b, at[2 * quarter] = c, at[3 * quarter] = d;
      }
    }
  }

  Index length_;
  std::vector<std::complex<Real>> turns_;
};

}  // namespace sightkit
