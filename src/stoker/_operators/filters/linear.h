// Weighted sums over a window, in float32. The order of the additions is part of the definition.
#pragma once
#include "_operators/filters/stencil.h"

namespace stoker::filters {

STOKER_SHARED float fill_value(const Stencil& job) { return job.fill ? load_float(job.fill, job.fill_type, 0) : 0.f; }

// Bytes and floats, the usual types, are spared a switch at every tap.
STOKER_SHARED float source_value(const Stencil& job, i64 index) {
  if (job.source_type == kU8) return at<const u8>(job.source)[index];
  if (job.source_type == kF32) return at<const float>(job.source)[index];
  return load_float(job.source, job.source_type, index);
}

STOKER_SHARED void compute_element(const StencilJob<kCorrelate>& job, i64 index) {
  const Site site(job, index);
  const float *weight = at<const float>(job.weights), fill = fill_value(job);
  float sum = 0;
  for (i64 z = 0; z < job.window[0]; z++) {
    for (i64 y = 0; y < job.window[1]; y++) {
      const i64 row = site.row(job, z, y);
      for (i64 x = 0; x < job.window[2]; x++, weight++) {
        if (*weight == 0) continue;
        const i64 column = site.column(job, x);
        sum += *weight * (row < 0 || column < 0 ? fill : source_value(job, site.element(job, row, column)));
      }
    }
  }
  store(job.output, job.output_type, index, sum);
}

// Filters columns only. separable.cpp and sweep.cuh take several axes at once, outermost first, to the same values.
STOKER_SHARED void compute_element(const StencilJob<kSeparable>& job, i64 index) {
  const float* weights = at<const float>(job.column_weights);
  const i64 step = job.channels * job.extent[2], extent = job.extent[1], radius = job.anchor[1];
  const i64 place = index / step % extent;
  float sum = weights[0] * source_value(job, index);
  for (i64 tap = 1; tap <= radius; tap++) {
    const i64 before = resolve(place - tap, extent, kReflect101), after = resolve(place + tap, extent, kReflect101);
    sum += weights[tap] *
           (source_value(job, index + (before - place) * step) + source_value(job, index + (after - place) * step));
  }
  if (job.addend) sum += at<const float>(job.addend)[index];
  store(job.output, job.output_type, index, sum);
}

}  // namespace stoker::filters
