// The two launches that come before a tone curve is applied. They serve any job that is, or has, a ToneJob.
#pragma once
#include "_device/tiles.cuh"
#include "_operators/color/tone.h"

namespace stoker {

constexpr i64 kToneTile = 2048;  // pixels: ELEMENTS_PER_TILE in kernels.py

// Takes a block for each tile, and a thread for each level.
__device__ inline void count_levels(const ToneJob& job, i64 tile) {
  __shared__ u32 counts[kLevels];
  if (!needs_histograms(job)) return;
  const i64 begin = tile * kToneTile, end = lesser(begin + kToneTile, job.count);
  for (i32 channel = 0; channel < job.channels; channel++) {
    counts[threadIdx.x] = 0;
    __syncthreads();
    for (i64 pixel = begin + threadIdx.x; pixel < end; pixel += kLevels) {
      atomicAdd(&counts[at<const u8>(job.source)[pixel * job.channels + channel]], 1u);
    }
    __syncthreads();
    if (u32 count = counts[threadIdx.x]) atomicAdd(at<u32>(job.workspace) + channel * kLevels + threadIdx.x, count);
  }
}

// Takes a block for each job, and a thread for each channel.
__device__ inline void make_tables(const ToneJob job) {
  if (!job.count || job.curve == kNoCurve) return;
  for (i32 channel = threadIdx.x; channel < job.channels; channel += blockDim.x) {
    make_table(job, at<const u32>(job.workspace), channel, tables_of(job) + channel * kLevels);
  }
}

}  // namespace stoker
