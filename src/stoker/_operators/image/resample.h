// Resamples one axis of an (outer, axis, inner) array in floating point: for volumes, and types other than uint8.
#pragma once
#include "_data/convert.h"
#include "_operators/image/filters.h"

namespace stoker {

struct ResampleJob {
  i64 count;
  Address source, output;
  i64 inner;
  Axis axis;
  i32 source_type, output_type;
};

STOKER_SHARED void compute_element(const ResampleJob& job, i64 index) {
  i64 row = index / job.inner, outer = row / job.axis.count;
  i64 base = outer * job.axis.size * job.inner + index - row * job.inner;
  Taps taps(job.axis);
  double centre = taps.centre(i32(row - outer * job.axis.count));
  float sum = 0, total = 0;
  for (i32 i = 0, left = taps.leftmost(centre); i < taps.reach(); i++) {
    float weight = taps.weight(centre, left + i);
    if (weight == 0) continue;  // a NaN or an infinity must not spread through it
    total += weight;
    sum += weight * load_float(job.source, job.source_type, base + clamp(left + i, 0, job.axis.size - 1) * job.inner);
  }
  store(job.output, job.output_type, index, sum / total);
}

}  // namespace stoker
