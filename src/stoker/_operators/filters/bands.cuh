// How the GPU's filters cut an image. A thread block goes down a tile a band of rows at a time, with a thread for each
// column of elements. The last threads only read the columns that the window adds to the tile: its halo.
#pragma once
#include "_device/tiles.cuh"
#include "_operators/filters/stencil.h"

namespace stoker::filters {

constexpr i32 kBand = 16, kTileRows = 64;  // as in bands.py

// Tells the compiler that stores here cannot change shared memory.
template <class T>
__device__ inline T* in_global_memory(Address address) {
#ifdef __CUDACC__
  __builtin_assume(__isGlobal(at<T>(address)));
#endif
  return at<T>(address);
}

// One thread's column of a tile. Samples have under 2**31 elements, so offsets take 32 bits.
struct Column {
  i32 plane, z, top, rows;
  bool reads, writes;
  i32 source;  // within a row; negative in the constant border
  u32 output, output_width;

  __device__ Column(const Stencil& job, u32 tile, u32 halo) {
    const u32 channels = job.channels, height = job.output_extent[1], depth = job.output_extent[0];
    output_width = u32(job.output_extent[2]) * channels;
    const u32 across = ceil_div(output_width, blockDim.x - halo), down = ceil_div<u32>(height, kTileRows);
    const u32 share = ceil_div(output_width, across), left = tile % across * share, slice = tile / across / down;
    const u32 columns = lesser(share, output_width - left), x = left + threadIdx.x;
    plane = slice / depth, z = slice % depth, top = tile / across % down * kTileRows;
    rows = lesser<i32>(kTileRows, height - top);
    reads = threadIdx.x < columns + halo, writes = threadIdx.x < columns;
    output = (slice * height + top) * output_width + x;
    source = x - u32(job.anchor[2]) * channels;
    if (reads && u32(source) >= u32(job.extent[2]) * channels)
      source = i32(resolve(x / channels - job.anchor[2], job.extent[2], job.border)) * channels + x % channels;
  }

  // Where the source's row starts that is `y` below the tile's top. Negative in the constant border.
  __device__ i32 row_start(const Stencil& job, i32 tap_z, i32 y) const {
    const i32 slice = resolve(z + tap_z - job.anchor[0], job.extent[0], job.border);
    const i32 line = resolve(i64(top) + y, job.extent[1], job.border);
    const i32 width = i32(job.extent[2]) * i32(job.channels);
    return slice < 0 || line < 0 ? -1 : ((plane * i32(job.extent[0]) + slice) * i32(job.extent[1]) + line) * width;
  }

  // Stores `value(y, offset)` in the rows of the band that starts `first` below the tile's top.
  template <class Output, class Value>
  __device__ void write(Output* sample, i32 first, Value value) const {
    auto write_rows = [&](i32 count) {
      const u32 start = output + first * output_width;
      STOKER_UNROLL
      for (i32 y = 0; y < kBand; y++) {
        if (y < count) (sample + start)[u64(output_width) * y] = value(y, start + y * output_width);
      }
    };
    rows - first >= kBand ? write_rows(kBand) : write_rows(rows - first);
  }
};

// Fills `band` with the rows from `first` on. `read(start)` gives this thread's value in the row that starts there.
template <class Value, i32 kRows, i32 kThreads, class Read>
__device__ inline void load_band(Value (&band)[kRows][kThreads], const Stencil& job, const Column& column, i32 tap_z,
                                 i32 first, Read read) {
  alignas(16) __shared__ i32 starts[kRows];
  if (threadIdx.x < kRows) starts[threadIdx.x] = column.row_start(job, tap_z, first + threadIdx.x - i32(job.anchor[1]));
  __syncthreads();
  if (column.reads) {
    STOKER_UNROLL
    for (i32 y = 0; y < kRows; y++) band[y][threadIdx.x] = read(starts[y]);
  }
  __syncthreads();
}

// As `convert`, in fewer instructions for bytes. Adding just under a half and truncating rounds halves up.
template <class Output>
__device__ inline Output rounded(float value) {
  return convert<Output>(value);
}
#ifdef __CUDACC__
template <>
__device__ inline u8 rounded<u8>(float value) {
  u32 byte;
  asm("cvt.rzi.sat.u8.f32 %0, %1;" : "=r"(byte) : "f"(value + 0.49999997f));
  return byte;
}
#endif

}  // namespace stoker::filters
