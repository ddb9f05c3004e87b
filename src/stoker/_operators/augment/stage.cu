#include "_operators/augment/stage.h"
#include "_operators/color/tone.cuh"

STOKER_KERNEL(histograms, 256, stoker::AugmentJob) {
  __shared__ stoker::AugmentJob job;
  stoker::count_levels(job.tone, stoker::join_job(job, jobs, first_tile, job_count));
}

STOKER_KERNEL(tables, 256, stoker::AugmentJob) { stoker::make_tables(jobs[blockIdx.x].tone); }

// A block stays within one image, so its threads all take the same effect.
STOKER_KERNEL(pixels, 256, stoker::AugmentJob) {
  using namespace stoker;
  __shared__ AugmentJob job;
  __shared__ WarpJob warp;
  const Team<i64> team = join_job(job, jobs, first_tile, job_count);
  if (job.effect == kToneEffect) return apply_tables(job.tone, team);
  if (threadIdx.x == 0 && job.effect >= kWarpEffect) warp = warp_of(job);
  __syncthreads();
  const u32 width = job.width;
  for (u32 pixel = team.number; pixel < job.tone.count; pixel += team.size) {
    const i64 place = i64(pixel) * job.tone.channels;
    u8* out = at<u8>(job.tone.output) + place;
    if (job.effect == kMixEffect) {
      mix_pixel(job, at<const u8>(job.tone.source) + place, out);
    } else if (job.effect == kFilterEffect) {
      filter_pixel(job, pixel % width, pixel / width, out);
    } else {
      warp_affine_pixel(warp, pixel % width, pixel / width, out);
    }
  }
}
