// Just enough of CUDA C++ to run stoker's kernels on a CPU. The threads of a block are coroutines that take turns
// from one barrier to the next, and blocks run one after another.
#pragma once
#include <algorithm>
#include <cstring>
#include <utility>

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

// Likewise.
template <class T>
T __shfl_xor_sync(unsigned, T value, unsigned mask) {
  static T values[1024];
  values[threadIdx.x] = value;
  __syncthreads();
  value = values[threadIdx.x ^ mask];
  __syncthreads();
  return value;
}

template <class T>
T __ldg(const T* address) {
  return *address;
}
inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
inline int __ffs(unsigned bits) { return __builtin_ffs(bits); }
inline int __clz(unsigned bits) { return bits ? __builtin_clz(bits) : 32; }

template <class T>
T atomicAdd(T* address, std::common_type_t<T> value) {
  return std::exchange(*address, *address + value);
}
template <class T>
T atomicMax(T* address, std::common_type_t<T> value) {
  return std::exchange(*address, std::max(*address, value));
}
template <class T>
T atomicMin(T* address, std::common_type_t<T> value) {
  return std::exchange(*address, std::min(*address, value));
}
