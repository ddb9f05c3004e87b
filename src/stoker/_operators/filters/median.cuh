// The median of rank.h, from a band in shared memory.
#pragma once
#include "_operators/filters/bands.cuh"
#include "_operators/filters/networks.h"
#include "_operators/filters/rank.h"

namespace stoker::filters {

using stoker::greater;
using stoker::lesser;

// Two keys of up to 16 bits, which one instruction compares.
struct KeyPair {
  u32 halves;
};
#ifdef __CUDACC__
__device__ inline KeyPair lesser(KeyPair a, KeyPair b) { return {__vminu2(a.halves, b.halves)}; }
__device__ inline KeyPair greater(KeyPair a, KeyPair b) { return {__vmaxu2(a.halves, b.halves)}; }
#else
inline KeyPair lesser(KeyPair a, KeyPair b) {
  return {lesser(a.halves & 0xffff, b.halves & 0xffff) | lesser(a.halves >> 16, b.halves >> 16) << 16};
}
inline KeyPair greater(KeyPair a, KeyPair b) { return {a.halves ^ b.halves ^ lesser(a, b).halves}; }
#endif

template <i32 kThreads, class Key, i32 kHeight, i32 kWidth>
__device__ inline void median(const Stencil& job, i32 tile) {
  constexpr i32 kArea = kHeight * kWidth, kLargestNetwork = 121;
  constexpr i32 kCount = kArea <= 25 ? 8 : kArea <= 49 ? 4 : 2;  // of windows at once, as registers allow
  __shared__ Key band[kBand + kHeight - 1][kThreads];
  const i32 channels = job.channels;
  const Column column(job, tile, (kWidth - 1) * channels);
  const Keys<Key> keys(job);
  const Key* source = in_global_memory<const Key>(job.source) + column.source;
  Key* output = in_global_memory<Key>(job.output);
  for (i32 first = 0; first < column.rows; first += kBand) {
    load_band(band, job, column, 0, first, [&](u32 start) { return keys.to_key(source[start]); });
    if (!column.writes) continue;
    auto read = [&](i32 y, i32 x) { return band[y][threadIdx.x + x * channels]; };
    auto write = [&](i32 y, Key key) {
      if (first + y < column.rows) output[column.output + (first + y) * column.output_width] = keys.to_bits(key);
    };
    if constexpr (kArea > kLargestNetwork) {
      for (i32 top = 0; top < kBand; top++) {
        write(top, median_by_bits<Key>(kArea, [&](auto visit) {
                for (i32 y = 0; y < kHeight; y++) {
                  for (i32 x = 0; x < kWidth; x++) visit(read(top + y, x));
                }
              }));
      }
    } else if constexpr (sizeof(Key) <= 2) {
      constexpr i32 kHalf = kBand / 2;
#pragma unroll 1
      for (i32 top = 0; top < kHalf; top += kCount) {
        KeyPair medians[kCount];
        find_medians<kHeight, kWidth, kCount>(
            medians, [&](i32 y, i32 x) { return KeyPair{read(top + y, x) + 65536u * read(kHalf + top + y, x)}; });
        STOKER_UNROLL
        for (i32 y = 0; y < kCount; y++)
          write(top + y, medians[y].halves), write(kHalf + top + y, medians[y].halves >> 16);
      }
    } else {
#pragma unroll 1
      for (i32 top = 0; top < kBand; top += kCount) {
        Key medians[kCount];
        find_medians<kHeight, kWidth, kCount>(medians, [&](i32 y, i32 x) { return read(top + y, x); });
        STOKER_UNROLL
        for (i32 y = 0; y < kCount; y++) write(top + y, medians[y]);
      }
    }
  }
}

}  // namespace stoker::filters
