// A warp takes a chunk. Every thread follows the same tokens, and they share out each run of bytes.
#include "_device/tiles.cuh"
#include "_operators/arrays/lz4.h"

namespace stoker {

constexpr i32 kInflateThreads = 32;

struct WarpMover {
  __device__ void copy(u8* to, const u8* from, i64 count, i64) const {
    for (i64 i = threadIdx.x; i < count; i += kInflateThreads) to[i] = from[i];
  }

  // Reads only bytes from before `to`, which the barrier has made visible.
  __device__ void repeat(u8* to, i32 distance, i64 count, i64) const {
    __syncthreads();
    const u8* pattern = to - distance;
    i32 phase = threadIdx.x % distance;
    const i32 advance = kInflateThreads % distance;
    for (i64 i = threadIdx.x; i < count; i += kInflateThreads) {
      to[i] = pattern[phase];
      phase += advance;
      if (phase >= distance) phase -= distance;
    }
  }
};

}  // namespace stoker

STOKER_KERNEL(inflate, stoker::kInflateThreads, stoker::InflateJob) {
  const stoker::InflateJob job = jobs[blockIdx.x];
  const stoker::i32 status = stoker::inflate_block(job, stoker::WarpMover());
  if (threadIdx.x == 0) *stoker::at<stoker::i32>(job.status) = status;
}
