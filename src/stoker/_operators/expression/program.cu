#include "_device/tiles.cuh"
#include "_operators/expression/program.h"

using namespace stoker;

constexpr i32 kThreads = 256, kWidth = 4;
constexpr i64 kTile = 2048;  // ELEMENTS_PER_TILE in kernels.py

STOKER_KERNEL(expression, kThreads, ExpressionJob) {
  __shared__ ExpressionJob job;
  i64 begin = load_job(job, jobs, first_tile, job_count, blockIdx.x) * kTile, end = lesser(begin + kTile, job.count);
  u64 buffers[kStackDepth][2][kWidth];
  for (i64 first = begin + threadIdx.x; first < end; first += kThreads * kWidth) {
    i32 count = lesser<i32>(kWidth, ceil_div<i32>(end - first, kThreads));
    const void* results = run_program(job, buffers, count, nullptr, [&](const Operand& operand, i32 type, void* spare) {
      i64 offsets[kWidth];
      STOKER_UNROLL
      for (i32 i = 0; i < kWidth; i++) offsets[i] = operand_offset(operand, first + i * kThreads);
      with_width(type, [&](auto tag) {
        using T = decltype(tag);
        T values[kWidth] = {};  // so that the loads overlap
        STOKER_UNROLL
        for (i32 i = 0; i < kWidth; i++) {
          if (i < count) values[i] = at<const T>(operand.address)[offsets[i]];
        }
        STOKER_UNROLL
        for (i32 i = 0; i < kWidth; i++) static_cast<T*>(spare)[i] = values[i];
      });
      return spare;
    });
    with_width(job.output_type, [&](auto tag) {
      using T = decltype(tag);
      for (i32 i = 0; i < count; i++) at<T>(job.output)[first + i * kThreads] = static_cast<const T*>(results)[i];
    });
  }
}
