// Sixteen aligned bytes, which a thread moves at once.
#pragma once
#include "_device/portable.h"

namespace stoker {

struct alignas(16) Sixteen {
  u32 word[4];
};

// All threads copy together, rounding `bytes` up to sixteens; the caller synchronises.
__device__ inline void copy_wide(void* to, const void* from, u32 bytes) {
  for (u32 i = threadIdx.x; 16 * i < bytes; i += blockDim.x)
    static_cast<Sixteen*>(to)[i] = static_cast<const Sixteen*>(from)[i];
}

}  // namespace stoker
