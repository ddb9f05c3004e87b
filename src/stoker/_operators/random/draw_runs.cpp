// draw.h, on runs of values.
#include "_operators/random/draw_runs.h"

#include "_operators/random/philox_run.h"
#include "instruction_set.h"
#include "rows.h"

namespace stoker {
namespace {

constexpr i64 kShortestRun = 16;
constexpr double kSeriesError = 1e-10, kSumError = 1e-15;  // as shares of the radius, and of the value

// Vectors cannot convert 64-bit integers, so the bits become the fraction of a number between 1 and 2.
double one_plus_fraction(u64 bits) { return bit_cast<double>(bits >> 12 | 0x3ff0000000000000); }

// Exactly `unit_interval`.
double unit_of(u64 bits) { return one_plus_fraction(bits) - 1 + bit_cast<double>(-(bits >> 11 & 1) & 0x3ca0ull << 48); }

// The terms are paired, so that few operations wait for one another.
double logarithm(double value) {
  constexpr u64 kRootOfHalf = 0x3fe6a09e667f3bcd, kOne = 0x3ff0000000000000, kTwoTo52 = 0x4330000000000000;
  const u64 shifted = bit_cast<u64>(value) + (kOne - kRootOfHalf);
  const double exponent = bit_cast<double>(shifted >> 52 | kTwoTo52) - (0x1p52 + 1023);
  const double mantissa = bit_cast<double>((shifted & ~0ull >> 12) + kRootOfHalf);
  const double x = (mantissa - 1) / (mantissa + 1), x2 = x * x, x4 = x2 * x2;
  const double sum = (2 + 2. / 3 * x2) + ((2. / 5 + 2. / 7 * x2) + (2. / 9 + 2. / 11 * x2) * x4) * x4;
  return sum * x + exponent * 0.6931471805599453;
}

// The sine of an angle within a quarter turn of zero.
double cosine_of_turns(double one_plus_turns) {
  const double x = (fabs(one_plus_turns - 1.5) - 0.25) * 6.283185307179586, x2 = x * x, x4 = x2 * x2;
  const double early = (1 - 1. / 6 * x2) + (1. / 120 - 1. / 5040 * x2) * x4;
  const double late = (1. / 362880 - 1. / 39916800 * x2) + (1. / 6227020800 - 1. / 1307674368000 * x2) * x4;
  return (early + late * (x4 * x4)) * x;
}

// Vectors cannot call the library's logarithm and cosine. Series give ten digits, which nearly always decide the
// float. Where they do not, it is left as NaN.
void find_normals(double mean, double deviation, const RandomBits* bits, i64 count, float* __restrict values) {
  double radii[kDrawsAtOnce], cosines[kDrawsAtOnce];
  for (i64 i = 0; i < count; i++) radii[i] = 1 - unit_of(bits[i].first), cosines[i] = one_plus_fraction(bits[i].second);
  for (i64 i = 0; i < count; i++) radii[i] = logarithm(radii[i]);
  for (i64 i = 0; i < count; i++) radii[i] = deviation * sqrt(-2 * radii[i]), cosines[i] = cosine_of_turns(cosines[i]);
  for (i64 i = 0; i < count; i++) {
    const double value = mean + radii[i] * cosines[i], error = radii[i] * kSeriesError + fabs(value) * kSumError;
    const float low = float(value - error), high = float(value + error);
    values[i] = bit_cast<u32>(low) == bit_cast<u32>(high) ? low : NAN;
  }
}

// For float32, and the types that are rounded from it.
void store_normals(const DrawJob& job, i64 first, const RandomBits* bits, i64 count) {
  float values[kDrawsAtOnce];
  i32 doubts = 0;
  vectorized([&] {
    find_normals(job.a, job.b, bits, count, values);
    for (i64 i = 0; i < count; i++) doubts += values[i] != values[i];
  });
  convert_row(Row{job.output, job.output_type, 1}.from(first), float_row(values), count);
  for (i64 i = 0; doubts && i < count; i++)
    if (values[i] != values[i]) store_draw(job, first + i, bits[i]);
}

}  // namespace

void compute_range(const DrawJob& shared, i64 begin, i64 end) {
  const DrawJob job = shared;  // a local copy cannot alias the output
  const bool is_float = job.output_type == kF32 || job.output_type == kF16 || job.output_type == kBF16;
  each_run(job.key, job.position, begin, end, [&](i64 first, i64 count, const RandomBits* bits) {
    if (job.distribution == kNormal && is_float && count >= kShortestRun) {
      store_normals(job, first, bits, count);
    } else {
      for (i64 i = 0; i < count; i++) store_draw(job, first + i, bits[i]);
    }
  });
}

}  // namespace stoker
