// Fills a sample with draws from a distribution.
#pragma once
#include "_data/convert.h"
#include "_operators/random/philox.h"

namespace stoker {

enum Distribution : i32 { kUniform, kChoice, kNormal, kBernoulli };

struct DrawJob {
  i64 count;
  Address output;
  Address choices;  // floats
  u64 key, position;
  double a, b;  // the range; the number of choices; mean and deviation; or the probability
  i32 distribution, output_type;
};

// Rounding to a narrow float may land on the excluded upper end of the range; those draws take the lower end.
STOKER_SHARED double within_range(double value, const DrawJob& job) {
  double rounded = value;
  if (job.output_type == kF32) rounded = convert<float>(value);
  if (job.output_type == kF16) rounded = widen(convert<Half>(value));
  if (job.output_type == kBF16) rounded = widen(convert<BFloat>(value));
  return rounded < job.b ? value : job.a;
}

STOKER_SHARED void store_draw(const DrawJob& job, i64 index, RandomBits bits) {
  double unit = unit_interval(bits.first), value;
  if (job.distribution == kUniform) {
    value = within_range(job.a + unit * (job.b - job.a), job);
  } else if (job.distribution == kChoice) {
    value = at<const float>(job.choices)[i64(unit * job.a)];
  } else if (job.distribution == kNormal) {
    value = job.a + job.b * sqrt(-2 * log(1 - unit)) * cos(6.283185307179586 * unit_interval(bits.second));
  } else {
    value = unit < job.a;
  }
  store(job.output, job.output_type, index, value);
}

STOKER_SHARED void compute_element(const DrawJob& job, i64 index) {
  store_draw(job, index, philox(job.key, job.position, index));
}

}  // namespace stoker
