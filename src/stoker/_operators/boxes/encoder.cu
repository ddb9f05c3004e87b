#include "_device/tiles.cuh"
#include "_operators/boxes/encoder.h"

// A thread block for each box. The later anchor wins a tie.
STOKER_KERNEL(find_best_anchors, 256, stoker::EncodeJob) {
  using namespace stoker;
  __shared__ EncodeJob job;
  __shared__ u64 bests[256];  // an overlap's bits, which order as it does, above its anchor
  const i32 index = load_job(job, jobs, first_tile, job_count, blockIdx.x);
  const Corners box = load_box(job, index);
  u64 best = 0;
  for (i64 anchor = threadIdx.x; anchor < job.count; anchor += 256) {
    float overlap = intersection_over_union(box, load_anchor(at<const float>(job.anchors), job.count, anchor));
    best = greater(best, u64(bit_cast<u32>(overlap)) << 32 | u64(anchor));
  }
  bests[threadIdx.x] = best;
  __syncthreads();
  if (threadIdx.x == 0) {
    for (i32 thread = 1; thread < 256; thread++) best = greater(best, bests[thread]);
    at<i32>(job.best_anchors)[index] = i32(u32(best));
  }
}

STOKER_ELEMENT_KERNEL(encode_boxes, stoker::EncodeJob)
