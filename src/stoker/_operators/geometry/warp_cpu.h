// Warps on the CPU: a run of pixels is mapped to source points, which are then sampled eight at a time.
#pragma once
#include "_operators/geometry/warp.h"

namespace stoker {

// Fills output pixels [begin, end), with the bytes that sample_point gives.
void compute_range(const WarpJob& job, i64 begin, i64 end);

struct PointRun {
  static constexpr i32 kLength = 512;
  i32 count;
  alignas(32) float x[kLength], y[kLength], z[kLength];

  WarpPoint operator[](i32 i) const { return {x[i], y[i], z[i]}; }
};

// Samples the run's first points into `out`, and says how many: none, if the job is not of a kind that it handles.
i32 sample_run_avx2(const WarpJob& job, const PointRun& run, void* out);

}  // namespace stoker
