// Fourier transforms in place, of several frames at once.
//
// A Team does the loops. `team.each(outer, inner, body)` calls `body(frame, i, j)` for all its frames, and returns when
// every call has. On the CPU a frame's values are vectors with a lane for each frame; on the GPU threads share the
// work.
#pragma once
#include "_device/portable.h"

namespace stoker {

template <class Value>
struct alignas(2 * sizeof(Value)) Complex {
  Value re, im;

  STOKER_SHARED Complex operator+(const Complex& other) const { return {re + other.re, im + other.im}; }
  STOKER_SHARED Complex operator-(const Complex& other) const { return {re - other.re, im - other.im}; }
  STOKER_SHARED Complex operator*(float factor) const { return {re * factor, im * factor}; }
  STOKER_SHARED Complex operator*(const Complex<float>& w) const {
    return {re * w.re - im * w.im, re * w.im + im * w.re};
  }
  STOKER_SHARED Complex conjugate() const { return {re, -im}; }
  STOKER_SHARED Complex over_i() const { return {im, -re}; }
};

using Twiddle = Complex<float>;

constexpr i32 kMostFftPasses = 24;

// The tables are given as offsets in bytes from one address.
struct Fft {
  i32 points;  // the length of the transform
  i32 size;    // the length that is computed: longer where `points` has a prime factor above 5
  i32 passes;
  i32 twiddles, chirp, response;
  u8 radices[kMostFftPasses];
};

template <class T>
STOKER_SHARED void butterfly(T (&x)[2]) {
  const T sum = x[0] + x[1];
  x[1] = x[0] - x[1], x[0] = sum;
}

template <class T>
STOKER_SHARED void butterfly(T (&x)[3]) {
  const T sum = x[1] + x[2], middle = x[0] - sum * 0.5f, side = (x[1] - x[2]).over_i() * 0.8660254038f;
  x[0] = x[0] + sum, x[1] = middle + side, x[2] = middle - side;
}

template <class T>
STOKER_SHARED void butterfly(T (&x)[4]) {
  const T a = x[0] + x[2], b = x[0] - x[2], c = x[1] + x[3], d = (x[1] - x[3]).over_i();
  x[0] = a + c, x[1] = b + d, x[2] = a - c, x[3] = b - d;
}

template <class T>
STOKER_SHARED void butterfly(T (&x)[5]) {
  constexpr float kCos1 = 0.3090169944f, kCos2 = -0.8090169944f, kSin1 = 0.9510565163f, kSin2 = 0.5877852523f;
  const T a = x[1] + x[4], b = x[2] + x[3], c = (x[1] - x[4]).over_i(), d = (x[2] - x[3]).over_i();
  const T first = x[0] + a * kCos1 + b * kCos2, first_side = c * kSin1 + d * kSin2;
  const T second = x[0] + a * kCos2 + b * kCos1, second_side = c * kSin2 - d * kSin1;
  x[0] = x[0] + a + b;
  x[1] = first + first_side, x[4] = first - first_side;
  x[2] = second + second_side, x[3] = second - second_side;
}

template <i32 kRadix, bool kUnscrambles, class Team>
STOKER_SHARED void radix_pass(const Team& team, const Twiddle* twiddles, i32 blocks, i32 gap) {
  team.each(blocks, gap, [&](auto frame, i32 block, i32 j) {
    const i32 first = block * gap * kRadix + j;
    Complex<typename Team::Value> x[kRadix];
    auto twist = [&] {
      STOKER_UNROLL
      for (i32 q = 1; q < kRadix; q++) x[q] = x[q] * twiddles[q * j * blocks];
    };
    STOKER_UNROLL
    for (i32 q = 0; q < kRadix; q++) x[q] = frame[first + q * gap];
    if (kUnscrambles && gap > 1) twist();
    butterfly(x);
    if (!kUnscrambles && gap > 1) twist();
    STOKER_UNROLL
    for (i32 q = 0; q < kRadix; q++) frame[first + q * gap] = x[q];
  });
}

// From natural order to digit-reversed order, or with kUnscrambles the other way.
template <bool kUnscrambles, class Team>
STOKER_SHARED void run_passes(const Team& team, const Fft& fft, Address tables) {
  const Twiddle* twiddles = at<const Twiddle>(tables + fft.twiddles);
  for (i32 pass = 0, done = 1; pass < fft.passes; pass++) {
    const i32 radix = fft.radices[kUnscrambles ? fft.passes - 1 - pass : pass], left = fft.size / (done * radix);
    const i32 blocks = kUnscrambles ? left : done, gap = kUnscrambles ? done : left;
    if (radix == 4) radix_pass<4, kUnscrambles>(team, twiddles, blocks, gap);
    if (radix == 2) radix_pass<2, kUnscrambles>(team, twiddles, blocks, gap);
    if (radix == 3) radix_pass<3, kUnscrambles>(team, twiddles, blocks, gap);
    if (radix == 5) radix_pass<5, kUnscrambles>(team, twiddles, blocks, gap);
    done *= radix;
  }
}

// Frames hold `size` values, with zeros after the first `points`. See fft.py for where each frequency ends up.
template <class Team>
STOKER_SHARED void fourier_transform(const Team& team, const Fft& fft, Address tables) {
  // Bluestein's method turns an awkward length into a convolution of an easy one.
  const bool convolves = fft.size != fft.points;
  const Twiddle *chirp = at<const Twiddle>(tables + fft.chirp), *response = at<const Twiddle>(tables + fft.response);
  if (convolves) team.each(1, fft.points, [&](auto frame, i32, i32 i) { frame[i] = frame[i] * chirp[i]; });
  run_passes<false>(team, fft, tables);
  if (!convolves) return;
  team.each(1, fft.size, [&](auto frame, i32, i32 i) { frame[i] = (frame[i] * response[i]).conjugate(); });
  run_passes<true>(team, fft, tables);
  team.each(1, fft.points, [&](auto frame, i32, i32 i) { frame[i] = frame[i].conjugate() * chirp[i]; });
}

}  // namespace stoker
