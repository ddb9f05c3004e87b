// The fused pass for images that are resampled. A block takes a band of a few rows: its threads blend the source's
// rows into shared memory, then each blends the columns for one of the output's, and then a warp writes each row.
#include "_operators/image/render.cuh"

using namespace stoker;

namespace {

constexpr i32 kSegment = 1792;                           // blended values of one row that shared memory holds at a time
constexpr i32 kGroup = 4, kGroups = kBandRows / kGroup;  // rows that are blended, and stored, side by side

using Blended = Pack<i16, kGroup>;

struct WeightTable {
  i32* starts;
  i16* weights;
  __device__ WeightTable(Address address, const Axis& axis)
      : starts(at<i32>(address)), weights(at<i16>(address + 4ull * axis.count)) {}
};

// Four neighbouring bytes. Unless they fill an aligned word, only `wanted` are sure to exist.
template <bool kAligned>
STOKER_SHARED u32 load_word(Address from, i32 wanted) {
  if (kAligned) return __ldg(at<const u32>(from));
  const i32 skipped = from % 4;
  const u32* words = at<const u32>(from - skipped);
  return shifted(__ldg(words), skipped + lesser(wanted, 4) > 4 ? __ldg(words + 1) : 0, skipped);
}

// Adds each byte of `word`, times the signed `weight`, to its sum.
STOKER_SHARED void add_weighted(Pack<i32, 4>& sums, u32 word, u16 weight) {
#ifdef __CUDACC__
  // A dot product of two 16-bit numbers and two bytes picks out a byte for nothing.
  const u32 first = weight, second = first << 16;
  asm("dp2a.lo.s32.u32 %0, %4, %6, %0; dp2a.lo.s32.u32 %1, %5, %6, %1;"
      "dp2a.hi.s32.u32 %2, %4, %6, %2; dp2a.hi.s32.u32 %3, %5, %6, %3;"
      : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
      : "r"(first), "r"(second), "r"(word));
#else
  for (i32 i = 0; i < 4; i++) sums[i] += i16(weight) * u8(word >> 8 * i);
#endif
}

// Blends the source's bytes from `begin` to `end`, for the band that starts at row `top`.
template <bool kAligned>
STOKER_SHARED void blend_rows(const RenderJob& job, i32 top, i32 begin, i32 end, Blended (*blended)[kSegment]) {
  constexpr i32 kThreads = kRenderThreads / kGroups;
  const WeightTable table(job.weights, job.y);
  const i32 group = threadIdx.x / kThreads, height = job.y.count, taps = Taps(job.y).count();
  const i32 first = lesser(top + group * kGroup, height - 1);  // rows past the end read other weights, and are dropped
  const auto start_of = [&](i32 row) { return u32(__ldg(table.starts + lesser(first + row, height - 1)) - job.top); };
  const auto starts = pack_of(Width<kGroup>{}, start_of);
  const u32 pitch = job.pitch;
  for (i32 byte = begin + threadIdx.x % kThreads * 4; byte < end; byte += kThreads * 4) {
    Pack<i32, 4> sums[kGroup] = {};
    Address source = job.source + byte;
    const u16* weights = reinterpret_cast<const u16*>(table.weights) + first;
#pragma unroll(kAligned ? 2 : 1)
    for (i32 tap = 0; tap < taps; tap++, source += pitch, weights += height) {
      STOKER_UNROLL
      for (i32 row = 0; row < kGroup; row++)
        add_weighted(sums[row], load_word<kAligned>(source + u64(starts[row]) * pitch, end - byte),
                     __ldg(weights + row));
    }
    const auto rounded = [&](i32 i) { return round_blend(sums[i % kGroup][i / kGroup]); };
    *reinterpret_cast<Pack<i16, 4 * kGroup>*>(blended[group] + byte - begin) = pack_of(Width<4 * kGroup>{}, rounded);
  }
}

template <i32 kChannels>
STOKER_SHARED Pack<u32, kBandRows> rounded_pixels(const Pack<i32, kBandRows * kChannels>& sums) {
  return pack_of(Width<kBandRows>{}, [&](i32 row) {
    u32 pixel = 0;
    STOKER_UNROLL
    for (i32 c = 0; c < kChannels; c++) pixel += u32(round_pixel(sums[row * kChannels + c])) << 8 * c;
    return pixel;
  });
}

// Gives each thread the band's pixels in its column, which is one of those from `left` to `right` inclusive.
template <i32 kChannels>
STOKER_SHARED Pack<u32, kBandRows> blend_band(const RenderJob& job, i32 top, i32 left, i32 right,
                                              Blended (*blended)[kSegment]) {
  constexpr i32 kSegmentPixels = (kSegment - 3) / kChannels;
  const WeightTable table(job.weights + weight_table_bytes(job.y), job.x);
  const i32 x = left + threadIdx.x, taps = Taps(job.x).count(), width = job.x.count;
  const i32 start = __ldg(table.starts + lesser(x, right)) - job.left, stop = x <= right ? start + taps : start;
  const i32 at_left = __ldg(table.starts + left) - job.left, at_right = __ldg(table.starts + right) - job.left;
  const i32 begin = lesser(at_left, at_right), end = greater(at_left, at_right) + taps;
  const auto blend_segment = [&](i32 from) {
    const i32 to = lesser(from + kSegmentPixels, end), first_byte = from * kChannels & ~3;
    if ((job.source | job.pitch) % 4 == 0) {
      blend_rows<true>(job, top, first_byte, to * kChannels, blended);
    } else {
      blend_rows<false>(job, top, first_byte, to * kChannels, blended);
    }
    __syncthreads();
    Pack<i32, kBandRows * kChannels> sums{};
#pragma unroll 1
    for (i32 column = greater(start, from); column < lesser(stop, to); column++) {
      const i32 weight = __ldg(table.weights + (column - start) * width + x);
      STOKER_UNROLL
      for (i32 i = 0; i < kGroups * kChannels; i++) {
        const i32 group = i / kChannels, c = i % kChannels;
        const Blended values = blended[group][column * kChannels - first_byte + c];
        STOKER_UNROLL
        for (i32 row = 0; row < kGroup; row++) sums[(group * kGroup + row) * kChannels + c] += weight * values[row];
      }
    }
    return sums;
  };
  // Most bands have one segment, and so need no registers for their sums while rows are blended.
  if (end - begin <= kSegmentPixels) return rounded_pixels<kChannels>(blend_segment(begin));
  Pack<i32, kBandRows * kChannels> sums{};
  for (i32 from = begin; from < end; from += kSegmentPixels) {
    const auto more = blend_segment(from);
    sums = pack_of(Width<kBandRows * kChannels>{}, [&](i32 i) { return sums[i] + more[i]; });
    __syncthreads();
  }
  return rounded_pixels<kChannels>(sums);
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

STOKER_KERNEL(render, STOKER_TEAM_BOUNDS(4), RenderJob) {
  __shared__ RenderJob job;
  alignas(16) __shared__ Blended blended[kGroups][kSegment];
  alignas(16) __shared__ u32 pixels[kBandRows][kRenderThreads];
  const Team<i64> team = join_job(job, jobs, first_tile, job_count);
  const u32 across = ceil_div(job.x.count, kRenderThreads), bands = across * ceil_div(job.y.count, kBandRows);
  const PixelWriter writer(job);
  for (u32 band = team.number / kRenderThreads; band < bands; band += team.size / kRenderThreads) {
    const i32 top = band / across * kBandRows, left = band % across * kRenderThreads;
    const i32 columns = lesser(kRenderThreads, job.x.count - left), row = threadIdx.x / 32;
    with_channels(CHANNELS, [&](auto channels) {
      const auto column = blend_band<decltype(channels)::kValue>(job, top, left, left + columns - 1, blended);
      STOKER_UNROLL
      for (i32 i = 0; i < kBandRows; i++) pixels[i][threadIdx.x] = column[i];
    });
    __syncthreads();
    if (top + row >= job.y.count) continue;
    const auto load = [&](auto width, i32 x) { return load_pack(width, pixels[row] + x); };
    writer.write(Team<i32>{i32(threadIdx.x % 32), 32}, i64(top + row) * job.x.count + left, columns, load);
  }
}
