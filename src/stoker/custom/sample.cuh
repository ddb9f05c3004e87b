// What the CUDA source of a custom operator can use. Its `Sample` is generated from the declaration.
#pragma once
#include "_data/convert.h"
#include "_device/tiles.cuh"

namespace stoker {

// One sample's elements, in C order.
template <class T, int Dimensions>
struct Tensor {
  using Element = T;
  static constexpr int ndim = Dimensions;

  T* data;
  i64 size;
  i64 shape[Dimensions ? Dimensions : 1];

  __device__ T& operator[](i64 index) const { return data[index]; }
};

// Each thread block works on one sample, and a large sample has several.
template <class Sample>
__device__ inline Sample this_threads_sample(const Sample* samples, const i32* first_tile, i64 count) {
  i32 index = find_job(first_tile, count, blockIdx.x);
  Sample sample = samples[index];
  sample.thread = i64(blockIdx.x - first_tile[index]) * blockDim.x + threadIdx.x;
  sample.threads = i64(first_tile[index + 1] - first_tile[index]) * blockDim.x;
  return sample;
}

}  // namespace stoker
