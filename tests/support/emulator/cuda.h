// Just enough of CUDA C++ to run stoker's kernels on a CPU. The threads of a block are coroutines that take turns
// from one barrier to the next, and blocks run one after another.
#pragma once
#include <algorithm>
#include <cstring>

struct Index {
  unsigned x;
};
extern Index threadIdx, blockIdx, blockDim;

#define __device__
#define __global__
#define __shared__ static
#define __launch_bounds__(...)

void __syncthreads();
int __syncthreads_or(int condition);

// Every thread of the block must call it.
template <class T>
T __shfl_up_sync(unsigned, T value, unsigned distance) {
  static T values[1024];
  values[threadIdx.x] = value;
  __syncthreads();
  if (threadIdx.x % 32 >= distance) value = values[threadIdx.x - distance];
  __syncthreads();
  return value;
}

template <class T>
T __ldg(const T* address) {
  return *address;
}
inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
inline int __ffs(unsigned bits) { return __builtin_ffs(bits); }
inline unsigned atomicAdd(unsigned* address, unsigned value) { return (*address += value) - value; }
inline void atomicMax(unsigned* address, unsigned value) { *address = std::max(*address, value); }
