// One launch covers a ragged batch: each job is cut into tiles, and a thread block takes one tile.
#pragma once
#include "_device/portable.h"

// Every launch passes the job table, each job's first tile, and the number of jobs. `...` is the job's type.
#define STOKER_KERNEL(name, threads, ...)               \
  extern "C" __global__ void __launch_bounds__(threads) \
      name(const __VA_ARGS__* jobs, const stoker::i32* first_tile, stoker::i64 job_count)

namespace stoker {

// The last job that starts at or before `tile`, which skips jobs with no tiles.
__device__ inline i32 find_job(const i32* first_tile, i32 job_count, i32 tile) {
  i32 low = 0, high = job_count;
  while (high - low > 1) {
    i32 middle = (low + high) / 2;
    (first_tile[middle] <= tile ? low : high) = middle;
  }
  return low;
}

// All threads copy together; the caller synchronises.
template <class T>
__device__ inline void block_copy(T* to, const T* from, i32 count = 1) {
  for (u32 i = threadIdx.x; i < count * sizeof(T) / 4; i += blockDim.x) {
    reinterpret_cast<u32*>(to)[i] = reinterpret_cast<const u32*>(from)[i];
  }
}

// Copies the job that holds `tile` into shared memory, and returns the tile's number within that job.
template <class Job>
__device__ inline i32 load_job(Job& job, const Job* jobs, const i32* first_tile, i32 job_count, i32 tile) {
  i32 index = find_job(first_tile, job_count, tile);
  block_copy(&job, jobs + index);
  __syncthreads();
  return tile - first_tile[index];
}

// Combines the values of the threads before this one, and of all of them into `total`. Zero is the identity.
template <class T, class Combine>
__device__ inline T block_scan(T value, T& total, Combine combine) {
  __shared__ T warp_totals[32];
  i32 lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  for (i32 distance = 1; distance < 32; distance *= 2) {
    T earlier = __shfl_up_sync(~0u, value, distance);
    if (lane >= distance) value = combine(earlier, value);
  }
  T within_warp = __shfl_up_sync(~0u, value, 1), before = 0;
  __syncthreads();
  if (lane == 31) warp_totals[warp] = value;
  __syncthreads();
  total = 0;
  for (i32 i = 0; i < i32(blockDim.x / 32); i++) {
    if (i == warp) before = total;
    total = combine(total, warp_totals[i]);
  }
  return lane ? combine(before, within_warp) : before;
}

template <class T>
__device__ inline T block_sum(T value, T& total) {
  return block_scan(value, total, [](T a, T b) { return a + b; });
}

// Serves jobs that have a `count` of elements and a `compute_element` function.
template <class Job>
__device__ inline void for_each_element(const Job* jobs, const i32* first_tile, i32 job_count) {
  __shared__ Job job;
  constexpr i64 kTile = 2048;  // ELEMENTS_PER_TILE in kernels.py
  i64 begin = load_job(job, jobs, first_tile, job_count, blockIdx.x) * kTile, end = lesser(begin + kTile, job.count);
  for (i64 index = begin + threadIdx.x; index < end; index += blockDim.x) compute_element(job, index);
}

}  // namespace stoker

#define STOKER_ELEMENT_KERNEL(name, ...) \
  STOKER_KERNEL(name, 256, __VA_ARGS__) { stoker::for_each_element(jobs, first_tile, job_count); }
