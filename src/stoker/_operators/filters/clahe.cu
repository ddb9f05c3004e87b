#include "_device/tiles.cuh"
#include "_operators/filters/clahe.h"

using namespace stoker;
using namespace stoker::filters;

STOKER_ELEMENT_KERNEL(clahe_to_lab, ClaheJob<kToLab>)
STOKER_ELEMENT_KERNEL(clahe_blend, ClaheJob<kBlend>)

// A thread block makes one curve, with a thread for each level.
STOKER_KERNEL(clahe_curves, kLevels, Clahe) {
  __shared__ Clahe job;
  __shared__ i32 histogram[kLevels];
  const i32 level = threadIdx.x;
  histogram[level] = 0;
  const i64 number = load_job(job, jobs, first_tile, job_count, blockIdx.x);  // which synchronises
  const Tile tile(job, number);
  for (i64 i = threadIdx.x; i < job.tile_height * job.tile_width; i += kLevels)
    atomicAdd(&histogram[tile.row(job, i / job.tile_width)[tile.column(job, i % job.tile_width)]], 1);
  __syncthreads();
  i32 excess, total;
  block_sum(greater(histogram[level] - job.limit, 0), excess);
  const i32 count = redistributed(job, histogram[level], level, excess);
  at<u8>(job.curves)[number * kLevels + level] = curve_value(job, block_sum(count, total) + count);
}
