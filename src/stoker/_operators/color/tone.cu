#include "_operators/color/tone.cuh"

using namespace stoker;

STOKER_KERNEL(histograms, 256, ToneJob) {
  __shared__ ToneJob job;
  count_levels(job, join_job(job, jobs, first_tile, job_count));
}

STOKER_KERNEL(tables, 256, ToneJob) { make_tables(jobs[blockIdx.x]); }

STOKER_KERNEL(pixels, 256, ToneJob) {
  __shared__ ToneJob job;
  apply_tables(job, join_job(job, jobs, first_tile, job_count));
}
