#include "_operators/image/render_steps.h"
#include "engine/bump_allocator.h"

namespace stoker {
namespace {

constexpr i64 kKernels = 3, kPickedPerTile = 8192;

// The jobs, and then the first tiles for each of the kernels.
i64 table_bytes(i64 count) {
  return ceil_div<i64>(count * sizeof(RenderJob) + kKernels * (count + 1) * sizeof(i32), 16) * 16;
}

i32 last_of(const Axis& axis) { return axis.first + axis.step * (axis.count - 1); }

// Unless it is, each output shows the source's sample of the same index.
bool is_resampled(const Axis& axis) {
  return axis.filter != kNearest || axis.origin != 0 || axis.scale != 1 ||
         greater(axis.first, last_of(axis)) >= axis.size;
}

Address take_weights(BumpAllocator& memory, const RenderJob& job) {
  return memory.take(weight_table_bytes(job.y) + weight_table_bytes(job.x));
}

}  // namespace

GpuMemory gpu_render_memory(const ImageJobs& images, i64 begin, i64 end) {
  BumpAllocator memory(0);
  memory.take(table_bytes(end - begin));
  for (i64 i = begin; i < end; i++) take_weights(memory, images.jobs.at(i));
  return {table_bytes(end - begin), memory.used()};
}

Step render_on_gpu(const ImageJobs& images, const CudaStream& stream, std::vector<Address> kernels, Address pinned,
                   Address device, i64 begin, i64 end) {
  return {[=, &images, &stream](const StepContext&) {
    const i64 count = end - begin;
    RenderJob* jobs = at<RenderJob>(pinned);
    const auto first_tiles = [&](i64 kernel) { return reinterpret_cast<i32*>(jobs + count) + kernel * (count + 1); };
    BumpAllocator memory(device + table_bytes(count));
    for (i64 kernel = 0; kernel < kKernels; kernel++) first_tiles(kernel)[0] = 0;
    for (i64 i = 0; i < count; i++) {
      RenderJob& job = jobs[i] = images.jobs[begin + i];
      job.weights = take_weights(memory, job);
      const i64 pixels = i64(job.y.count) * job.x.count;
      const i32 bands = ceil_div(job.y.count, kBandRows) * ceil_div(job.x.count, kRenderThreads);
      const bool resamples = pixels && (is_resampled(job.y) || is_resampled(job.x));
      const i32 tiles[kKernels] = {resamples ? ceil_div(job.y.count + job.x.count, kRenderThreads) : 0,
                                   resamples ? ceil_div(bands, clamp(bands / 64, 1, 4)) : 0,
                                   resamples ? 0 : i32(ceil_div(pixels, kPickedPerTile))};
      for (i64 kernel = 0; kernel < kKernels; kernel++)
        first_tiles(kernel)[i + 1] = first_tiles(kernel)[i] + tiles[kernel];
    }
    stream.copy(device, pinned, table_bytes(count));
    for (i64 kernel = 0; kernel < kKernels; kernel++) {
      stream.launch(kernels.at(kernel), first_tiles(kernel)[count], kRenderThreads,
                    {device, device + (Address(first_tiles(kernel)) - pinned), u64(count)});
    }
  }};
}

}  // namespace stoker
