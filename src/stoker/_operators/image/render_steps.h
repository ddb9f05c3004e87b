#pragma once
#include "_operators/image/jpeg/jobs.h"
#include "_operators/image/render.h"
#include "engine/cuda_stream.h"
#include "engine/step.h"

namespace stoker {

// A job for each image of a batch, which operators refine one after another. Until a region is decoded for it, a job's
// `top` and `left` say where the whole image lies in its axes' coordinates.
struct ImageJobs {
  std::vector<RenderJob> jobs;
};

// The part of its source that a job reads; empty if it has no output.
Region source_region(const RenderJob& job);

// On the calling thread.
void render(const RenderJob& job);

struct GpuMemory {
  i64 pinned_bytes, device_bytes;
};
// For the jobs from `begin` to `end`.
GpuMemory gpu_render_memory(const ImageJobs& images, i64 begin, i64 end);

// `kernels` are render_weights and render. Their table is staged in `pinned`, and lives at the start of `device`.
Step render_on_gpu(const ImageJobs& images, const CudaStream& stream, std::vector<Address> kernels, Address pinned,
                   Address device, i64 begin, i64 end);

}  // namespace stoker
