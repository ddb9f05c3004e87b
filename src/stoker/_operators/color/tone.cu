#include "_operators/color/tone.cuh"

STOKER_KERNEL(histograms, 256, stoker::ToneJob) {
  __shared__ stoker::ToneJob job;
  stoker::i32 tile = stoker::load_job(job, jobs, first_tile, job_count, blockIdx.x);
  stoker::count_levels(job, tile);
}

STOKER_KERNEL(tables, 256, stoker::ToneJob) { stoker::make_tables(jobs[blockIdx.x]); }

STOKER_ELEMENT_KERNEL(pixels, stoker::ToneJob)
