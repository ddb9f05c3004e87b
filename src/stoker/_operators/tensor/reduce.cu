#include "_operators/tensor/columns.cuh"

using namespace stoker;

STOKER_KERNEL(reduce, 256, ReduceJob) {
  __shared__ ReduceJob job;
  const i32 tile = load_job(job, jobs, first_tile, job_count, blockIdx.x);
  const Share share(job.slabs, tile);
  const float centre = share.read(job.centres);
  double real = 0;
  u64 whole = 0;
  bool is_whole = false;
  with_reducer(job.slabs.type, job.reduction, [&](auto element, auto reducer) {
    auto total = reduce_share<decltype(element), decltype(reducer)>(job.slabs, share, centre);
    real = double(total);
    if constexpr (decltype(total)(0.5) == 0) whole = u64(total), is_whole = true;
  });
  if (!share.leads) return;
  // Only 64-bit integers can be more than a double holds.
  if (is_whole && (job.output_type == kU64 || job.output_type == kI64)) {
    at<u64>(job.output)[share.number] = whole;
  } else {
    store(job.output, job.output_type, share.number, finish(job, real));
  }
}
