#include "_device/tiles.cuh"
#include "_operators/audio/decibels.h"

using namespace stoker;

// Runs before `decibels`, on the same table and tiles.
STOKER_KERNEL(find_peaks, 256, DecibelJob) {
  constexpr i64 kTile = 2048;  // ELEMENTS_PER_TILE in kernels.py
  const i32 number = find_job(first_tile, job_count, blockIdx.x);
  const float* source = at<const float>(jobs[number].source);
  const i64 begin = (i32(blockIdx.x) - first_tile[number]) * kTile, end = lesser(begin + kTile, jobs[number].count);
  i32 own = 0, peak;
  for (i64 i = begin + threadIdx.x; i < end; i += blockDim.x) own = greater(own, peak_bits(source[i]));
  block_scan(own, peak, [](i32 a, i32 b) { return greater(a, b); });
  if (threadIdx.x == 0) atomicMax(at<i32>(Address(&jobs[number].reference)), peak);
}

STOKER_ELEMENT_KERNEL(decibels, DecibelJob)
