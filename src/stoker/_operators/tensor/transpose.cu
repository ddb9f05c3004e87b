#include "_device/tiles.cuh"
#include "_operators/tensor/transpose.h"

using namespace stoker;

STOKER_KERNEL(transpose, 256, TransposeJob) {
  __shared__ TransposeJob job;
  const i32 number = load_job(job, jobs, first_tile, job_count, blockIdx.x);
  const Tile tile(job, number);
  const i64 column_stride = job.column_stride, row_stride = job.row_stride, units = job.units;
  const u32 cells = tile.rows * tile.columns;
  with_unit(job.unit, [&](auto tag) {
    const auto* __restrict__ from = at<const decltype(tag)>(job.source) + tile.source * units;
    auto* __restrict__ to = at<decltype(tag)>(job.output) + tile.output * units;
    for (i64 index = threadIdx.x; index < cells * units; index += blockDim.x) {
      const u32 cell = u32(units == 1 ? index : index / units), row = cell / tile.columns;
      const i64 column = cell - row * tile.columns, part = index - cell * units;
      to[(row * row_stride + column) * units + part] = from[(column * column_stride + row) * units + part];
    }
  });
}
