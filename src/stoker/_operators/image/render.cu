#include "_device/tiles.cuh"
#include "_operators/image/render.h"

using namespace stoker;

namespace {

constexpr i32 kRowsPerThread = kRenderTile * kRenderTile / kRenderThreads;
constexpr i32 kSegment = 320;  // blended values of one row that shared memory holds at a time

struct alignas(8) Blended {
  i16 value[4];
};

struct WeightTable {
  i32* starts;
  i16* weights;
  __device__ WeightTable(Address address, const Axis& axis)
      : starts(at<i32>(address)), weights(at<i16>(address + 4ull * axis.count)) {}
};

// Blends four neighbouring bytes of `taps` rows. Unless they fill an aligned word, only `wanted` are sure to exist.
__device__ inline Blended blend_rows(const u8* bytes, i64 pitch, const i16* weights, i32 weight_pitch, i32 taps,
                                     bool aligned, i32 wanted) {
  i32 sums[4] = {};
  for (i32 tap = 0; tap < taps; tap++, bytes += pitch) {
    u32 word = 0;
    if (aligned) {
      word = __ldg(reinterpret_cast<const u32*>(bytes));
    } else {
      for (i32 i = 0; i < lesser(wanted, 4); i++) word |= u32(__ldg(bytes + i)) << 8 * i;
    }
    i32 weight = __ldg(weights + tap * weight_pitch);
    STOKER_UNROLL
    for (i32 i = 0; i < 4; i++) sums[i] += weight * i32(word >> 8 * i & 255);
  }
  return {{round_blend(sums[0]), round_blend(sums[1]), round_blend(sums[2]), round_blend(sums[3])}};
}

template <i32 kChannels>
__device__ inline void render_tile(const RenderJob& job, i32 tile, Blended (*blended)[kSegment / 4]) {
  const i32 width = job.x.count, height = job.y.count, across = ceil_div(width, kRenderTile);
  const i32 top = tile / across * kRenderTile, left = tile % across * kRenderTile;
  const i32 rows = lesser(kRenderTile, height - top), right = lesser(left + kRenderTile, width) - 1;
  const i32 taps_y = Taps(job.y).count(), taps_x = Taps(job.x).count();
  const WeightTable along_y(job.weights, job.y), along_x(job.weights + weight_table_bytes(job.y), job.x);
  const i32 x = lesser(left + i32(threadIdx.x % kRenderTile), right),
            first_row = threadIdx.x / kRenderTile * kRowsPerThread;
  const i32 start = along_x.starts[x] - job.left;
  const i32 begin = lesser(along_x.starts[left], along_x.starts[right]) - job.left;
  const i32 end = greater(along_x.starts[left], along_x.starts[right]) - job.left + taps_x;
  const bool aligned = (job.source | job.pitch) % 4 == 0;
  constexpr i32 kSegmentPixels = (kSegment - 3) / kChannels;

  i32 sums[kRowsPerThread][kChannels] = {};
  for (i32 from = begin; from < end; from += kSegmentPixels) {
    const i32 to = lesser(from + kSegmentPixels, end), first_byte = from * kChannels & ~3;
    const i32 words = ceil_div(to * kChannels - first_byte, 4);
    if (from != begin) __syncthreads();
    for (i32 item = threadIdx.x; item < rows * words; item += kRenderThreads) {
      i32 row = u32(item) / u32(words), word = item - row * words, byte = first_byte + 4 * word;
      const u8* bytes = at<const u8>(job.source) + (along_y.starts[top + row] - job.top) * job.pitch + byte;
      blended[row][word] =
          blend_rows(bytes, job.pitch, along_y.weights + top + row, height, taps_y, aligned, to * kChannels - byte);
    }
    __syncthreads();
    for (i32 column = greater(start, from); column < lesser(start + taps_x, to); column++) {
      i32 weight = __ldg(along_x.weights + (column - start) * width + x);
      const i16* values = reinterpret_cast<const i16*>(blended[first_row]) + column * kChannels - first_byte;
      STOKER_UNROLL
      for (i32 row = 0; row < kRowsPerThread; row++) {
        STOKER_UNROLL
        for (i32 c = 0; c < kChannels; c++) sums[row][c] += weight * values[row * kSegment + c];
      }
    }
  }
  if (left + i32(threadIdx.x % kRenderTile) > right) return;
  auto write = [&](auto tag) {
    STOKER_UNROLL
    for (i32 row = 0; row < kRowsPerThread; row++) {
      if (first_row + row >= rows) break;
      STOKER_UNROLL
      for (i32 c = 0; c < kChannels; c++)
        store_channel<decltype(tag)>(job, top + first_row + row, x, c, round_pixel(sums[row][c]));
      if (kChannels == 3 && job.output_channels == 4) store_channel<decltype(tag)>(job, top + first_row + row, x, 3, 0);
    }
  };
  with_render_type(job.output_type, write);
}

}  // namespace

// One thread for each output row and each output column.
STOKER_KERNEL(render_weights, kRenderThreads, RenderJob) {
  __shared__ RenderJob job;
  i32 index = load_job(job, jobs, first_tile, job_count, blockIdx.x) * kRenderThreads + threadIdx.x;
  bool is_row = index < job.y.count;
  const Axis& axis = is_row ? job.y : job.x;
  if (!is_row) index -= job.y.count;
  if (index >= axis.count) return;
  WeightTable table(job.weights + (is_row ? 0 : weight_table_bytes(job.y)), axis);
  table.starts[index] = Taps(axis).fixed_weights(index, table.weights + index, axis.count);
}

STOKER_KERNEL(render, kRenderThreads, RenderJob) {
  __shared__ RenderJob job;
  __shared__ Blended blended[kRenderTile][kSegment / 4];
  i32 tile = load_job(job, jobs, first_tile, job_count, blockIdx.x);
  switch (job.channels) {
    case 1:
      return render_tile<1>(job, tile, blended);
    case 2:
      return render_tile<2>(job, tile, blended);
    case 3:
      return render_tile<3>(job, tile, blended);
    default:
      return render_tile<4>(job, tile, blended);
  }
}
