#include "_operators/image/render_steps.h"
#include "engine/bump_allocator.h"

namespace stoker {
namespace {

// The jobs, and then the first tiles for each of the two kernels.
i64 table_bytes(i64 count) { return ceil_div<i64>(count * sizeof(RenderJob) + 2 * (count + 1) * sizeof(i32), 16) * 16; }

Address take_weights(BumpAllocator& memory, const RenderJob& job) {
  return memory.take(weight_table_bytes(job.y) + weight_table_bytes(job.x));
}

}  // namespace

GpuMemory gpu_render_memory(const ImageJobs& images) {
  BumpAllocator memory(0);
  memory.take(table_bytes(images.jobs.size()));
  for (const RenderJob& job : images.jobs) take_weights(memory, job);
  return {table_bytes(images.jobs.size()), memory.used()};
}

Step render_on_gpu(const ImageJobs& images, const CudaStream& stream, std::vector<Address> kernels, Address pinned,
                   Address device) {
  return {[=, &images, &stream](const StepContext&) {
    const i64 count = images.jobs.size();
    RenderJob* jobs = at<RenderJob>(pinned);
    i32 *weight_tiles = reinterpret_cast<i32*>(jobs + count), *pixel_tiles = weight_tiles + count + 1;
    BumpAllocator memory(device + table_bytes(count));
    weight_tiles[0] = pixel_tiles[0] = 0;
    for (i64 i = 0; i < count; i++) {
      RenderJob& job = jobs[i] = images.jobs[i];
      job.weights = take_weights(memory, job);
      i32 tiles = ceil_div(job.y.count, kRenderTile) * ceil_div(job.x.count, kRenderTile);
      weight_tiles[i + 1] = weight_tiles[i] + (tiles ? ceil_div(job.y.count + job.x.count, kRenderThreads) : 0);
      pixel_tiles[i + 1] = pixel_tiles[i] + tiles;
    }
    stream.copy(device, pinned, table_bytes(count));
    for (const i32* tiles : {weight_tiles, pixel_tiles}) {
      stream.launch(kernels.at(tiles == pixel_tiles), tiles[count], kRenderThreads,
                    {device, device + (Address(tiles) - pinned), u64(count)});
    }
  }};
}

}  // namespace stoker
