// Decibels, through a logarithm that gives the same bits on every device.
#pragma once
#include "_device/portable.h"

namespace stoker {

struct DecibelJob {
  i64 count;
  Address source, output;
  float multiplier, least_ratio;
  float reference;  // where it is the sample's peak, it starts at 0 and is raised in the table itself
};

// For positive values. It has no branches, so that loops over it are vectorised.
STOKER_SHARED float common_logarithm(float value) {
  constexpr i32 kRootOfHalf = 0x3f3504f3;
  const bool is_tiny = value < 0x1p-100f;
  const i32 bits = bit_cast<i32>(value * (is_tiny ? 0x1p64f : 1.0f)) - kRootOfHalf;
  const float exponent = float(bits >> 23) - (is_tiny ? 64.0f : 0.0f);
  const float rest = bit_cast<float>((bits & 0x7fffff) + kRootOfHalf);
  const float s = (rest - 1) / (rest + 1), square = s * s;
  const float series = 0.8685889638f + square * (0.2895296546f + square * (0.1737177928f + square * 0.1270f));
  return value > 0x1.fffffep127f ? value : exponent * 0.3010299957f + s * series;
}

// The bits of positive floats are ordered as integers. Negative values and NaN count as 0.
STOKER_SHARED i32 peak_bits(float value) { return bit_cast<i32>(value > 0 ? value : 0.0f); }

STOKER_SHARED void compute_element(const DecibelJob& job, i64 index) {
  const float ratio = at<const float>(job.source)[index] / (job.reference == 0 ? 1.0f : job.reference);
  at<float>(job.output)[index] = job.multiplier * common_logarithm(greater(job.least_ratio, ratio));
}

}  // namespace stoker
