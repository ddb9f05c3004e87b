#include "_device/tiles.cuh"
#include "_operators/audio/silence.h"

using namespace stoker;

template <class T>
__device__ inline T block_maximum(T value) {
  T maximum;
  block_scan(value, maximum, [](T a, T b) { return greater(a, b); });
  return maximum;
}

// One block for each sample.
STOKER_KERNEL(nonsilent_region, 256, SilenceJob) {
  const SilenceJob job = jobs[blockIdx.x];
  double peak = 0;
  for (i64 stretch = threadIdx.x; job.reference == 0 && stretch < stretch_count(job); stretch += blockDim.x)
    slide_window(job, stretch, [&](i64, double energy) { peak = greater(peak, energy); });
  const double least = least_energy(job, block_maximum(peak));
  i64 from_end = 0, end = 0;
  for (i64 stretch = threadIdx.x; stretch < stretch_count(job); stretch += blockDim.x) {
    slide_window(job, stretch, [&](i64 i, double energy) {
      if (energy >= least) from_end = greater(from_end, job.length - i), end = i + 1;
    });
  }
  from_end = block_maximum(from_end), end = block_maximum(end);
  if (threadIdx.x == 0) write_region(job, job.length - from_end, end);
}
