// How threads share a sample's columns: a warp to each where neighbouring rows lie close, and otherwise a thread.
#pragma once
#include "_device/tiles.cuh"
#include "_operators/tensor/reduce.h"

namespace stoker {

STOKER_SHARED float value_of(const Columns& columns, i64 column) {
  return __ldg(at<const float>(columns.values) + (columns.step ? column : 0));
}

// A thread's part of one column of one chunk. Threads past the last column get no rows, but still join the shuffles.
struct Share {
  i64 number;  // in (outer, chunks, inner)
  i64 column;  // in (outer, inner)
  i64 first, step, rows;
  bool exists, leads;

  __device__ Share(const Slabs& slabs, i32 tile) {
    i32 lane = threadIdx.x % slabs.lanes;
    number = (i64(tile) * blockDim.x + threadIdx.x) / slabs.lanes;
    i64 slab = number / slabs.inner, inner = number - slab * slabs.inner;
    i64 outer = slab / slabs.chunks, row = (slab - outer * slabs.chunks) * slabs.chunk;
    exists = outer < slabs.outer, leads = exists && lane == 0;
    column = outer * slabs.inner + inner;
    first = (outer * slabs.length + row + lane) * slabs.inner + inner;
    step = slabs.lanes * slabs.inner;
    rows = exists ? (lesser(slabs.chunk, slabs.length - row) - lane + slabs.lanes - 1) / slabs.lanes : 0;
  }

  __device__ float read(const Columns& columns) const {
    return exists && columns.values ? value_of(columns, column) : 0.0f;
  }
};

// Every thread of the block must call it, and all that share a column get its total.
template <class Element, class Reducer>
__device__ inline typename Reducer::Total reduce_share(const Slabs& slabs, const Share& share, float centre) {
  using Total = typename Reducer::Total;
  const Element* source = at<const Element>(slabs.source) + share.first;
  Total total = Reducer::start();
#ifdef __CUDACC__
#pragma unroll 4
#endif
  for (i64 row = 0; row < share.rows; row++)
    total = Reducer::combine(total, Total(Reducer::term(widen(source[row * share.step]), centre)));
  // The plus promotes narrow integers to a type that can be shuffled.
  for (i32 mask = slabs.lanes / 2; mask > 0; mask /= 2)
    total = Reducer::combine(total, Total(__shfl_xor_sync(~0u, +total, mask)));
  return total;
}

}  // namespace stoker
