// The correlation of linear.h. A thread keeps the sums of a column, so that a value it reads serves kHeight of them.
#pragma once
#include "_operators/filters/bands.cuh"
#include "_operators/filters/linear.h"

namespace stoker::filters {

// Takes the window kHeight rows at a time, padded with zeros to kWidth. They need no skipping if `kIsFinite`.
template <i32 kThreads, class Source, class Output, i32 kHeight, i32 kWidth, bool kFills, bool kIsFinite>
__device__ inline void correlate(const Stencil& job, i32 tile) {
  __shared__ float band[kBand + kHeight - 1][kThreads];
  alignas(16) __shared__ float both_weights[2][kThreads];
  const i32 channels = job.channels, depth = job.window[0], height = job.window[1], width = job.window[2];
  const Column column(job, tile, (kWidth - 1) * channels);
  const Source* source = in_global_memory<const Source>(job.source) + column.source;
  const float fill = kFills ? fill_value(job) : 0;
  auto read = [&](i32 start) {
    return kFills && (start | column.source) < 0 ? fill : convert<float>(source[u32(start)]);
  };
  const bool has_parts = depth > 1 || height > kHeight;
  for (i32 first = 0, turn = 0; first < column.rows; first += kBand) {
    float sums[kBand] = {};
    for (i32 z = 0; z < depth; z++) {
      for (i32 top = 0; top < height; top += kHeight, turn ^= has_parts) {
        float* weights = both_weights[turn];  // other threads may still be reading the last ones
        const i32 y = top + threadIdx.x / kWidth, x = threadIdx.x % kWidth;
        if ((has_parts || !first) && threadIdx.x < kHeight * kWidth)
          weights[threadIdx.x] =
              y < height && x < width ? at<const float>(job.weights)[(z * height + y) * width + x] : 0;
        load_band(band, job, column, z, first + top, read);
        if (!column.writes) continue;
        STOKER_UNROLL
        for (i32 row = 0; row < kBand + kHeight - 1; row++) {
          STOKER_UNROLL
          for (i32 x = 0; x < kWidth; x++) {
            const float value = band[row][threadIdx.x + x * channels];
            STOKER_UNROLL
            for (i32 y = 0; y < kHeight; y++) {
              const float weight = weights[y * kWidth + x];
              if (u32(row - y) < kBand && (kIsFinite || weight != 0)) sums[row - y] += weight * value;
            }
          }
        }
      }
    }
    if (column.writes)
      column.write(in_global_memory<Output>(job.output), first, [&](i32 y, u32) { return rounded<Output>(sums[y]); });
  }
}

}  // namespace stoker::filters
