// jpeg_distortion.h, with each pixel converted once, and written four at a time.
#include "_device/tiles.cuh"
#include "_operators/filters/jpeg_distortion.h"

using namespace stoker;
using namespace stoker::filters;

constexpr i32 kUnits = 16, kRuns = 1024;  // to a tile of each kernel, as in jpeg_distortion.py

// First a thread converts a column of 2x2 pixels, and then it takes a block there and back.
STOKER_KERNEL(quantize_blocks, 8 * kUnits, Distortion) {
  __shared__ Distortion shared;
  __shared__ u16 luma[16][8 * kUnits];
  __shared__ u8 chroma[16][8 * kUnits];  // Cb above Cr
  alignas(16) __shared__ i32 steps[128];
  alignas(16) __shared__ float reciprocals[128];
  const i32 thread = threadIdx.x;
  const u32 first_unit = kUnits * load_job(shared, jobs, first_tile, job_count, blockIdx.x);
  const Distortion job = shared;
  const u32 across = ceil_div(job.width, 16), units = job.units();
  steps[thread] = at<const i32>(job.steps)[thread], reciprocals[thread] = reciprocal_of(steps[thread]);

  if (const u32 unit = first_unit + thread / 8; unit < units) {
    const i32 top = unit / across * 16, left = unit % across * 16 + thread % 8 * 2;
    const u8* columns = at<const u8>(job.source) + 3 * u32(lesser(left, job.width - 1));
    const i32 step = left + 1 < job.width ? 3 : 0;
    STOKER_UNROLL
    for (i32 y = 0; y < 16; y += 2) {
      const i32 upper = lesser(top + y, (job.height - 1) & ~1);
      i32 lumas[2] = {}, blue = 0, red = 0;
      STOKER_UNROLL
      for (i32 i = 0; i < 4; i++) {
        const u8* rgb = columns + u64(u32(lesser(upper + i / 2, job.height - 1))) * (3 * u32(job.width)) + i % 2 * step;
        const i32 r = __ldg(rgb), g = __ldg(rgb + 1), b = __ldg(rgb + 2);
        lumas[i / 2] += component_of(r, g, b, 0) << i % 2 * 8;
        blue += component_of(r, g, b, 1), red += component_of(r, g, b, 2);
      }
      luma[y][thread] = top + y < job.height ? lumas[0] : lumas[1], luma[y + 1][thread] = lumas[1];
      chroma[y / 2][thread] = average_of(blue, thread), chroma[8 + y / 2][thread] = average_of(red, thread);
    }
  }
  __syncthreads();

  const bool is_luma = thread < 4 * kUnits;
  const i32 zoom = is_luma ? 2 : 1, row_blocks = zoom * kUnits;
  const i32 lower = (is_luma ? thread / (2 * kUnits) : thread / kUnits) % 2, x = thread & (row_blocks - 1);
  const u32 unit = first_unit + (x >> (zoom - 1));
  if (thread >= 6 * kUnits || unit >= units) return;
  const u8* from = (is_luma ? reinterpret_cast<u8*>(luma) : chroma[0]) + 8 * (8 * lower * row_blocks + x);
  i32 block[64];
  STOKER_UNROLL
  for (i32 i = 0; i < 64; i++) block[i] = from[i / 8 * 8 * row_blocks + i % 8];
  const i32 table = is_luma ? 0 : 64;
  requantize_block(block, steps + table, [&](i32 i) { return reciprocals[table + i]; });
  const Plane plane = job.plane(is_luma ? 0 : 1 + lower);
  const i32 top = unit / across * zoom + (is_luma & lower), left = unit % across * zoom + (is_luma & x);
  STOKER_UNROLL
  for (i32 y = 0; y < 8; y++) {
    auto word = [v = block + 8 * y](i32 i) {
      return u32(v[i] + 256 * (v[i + 1] + 256 * (v[i + 2] + 256u * v[i + 3])));
    };
    *at<u64>(Address(plane.address(8 * top + y, 8 * left))) = word(0) | u64(word(4)) << 32;
  }
}

// A run is four pixels, or what is left of a row.
STOKER_KERNEL(restore_pixels, 256, Distortion) {
  __shared__ Distortion shared;
  const u32 first = kRuns * load_job(shared, jobs, first_tile, job_count, blockIdx.x);
  const Distortion job = shared;
  const Plane luma = job.plane(0), blue = job.plane(1), red = job.plane(2);
  const u32 across = ceil_div(job.width, 4), end = lesser(first + kRuns, across * job.height);
  for (u32 run = first + threadIdx.x; run < end; run += blockDim.x) {
    const i32 y = run / across, x = 4 * (run % across);
    const i64 index = i64(y) * job.width + x;
    if (x + 4 > job.width || !blue.interpolates()) {
      for (i32 i = 0; i < lesser(4, job.width - x); i++) restore_pixel(job, y, x + i);
      continue;
    }
    const u32 lumas = *reinterpret_cast<const u32*>(luma.address(y, x));
    const u32 blues = blue.doubled_run(y, x), reds = red.doubled_run(y, x);
    u32 bytes[12];
    STOKER_UNROLL
    for (i32 i = 0; i < 4; i++) {
      const Rgb pixel = ycbcr_to_rgb(lumas >> 8 * i & 255, blues >> 8 * i & 255, reds >> 8 * i & 255);
      bytes[3 * i] = pixel.red, bytes[3 * i + 1] = pixel.green, bytes[3 * i + 2] = pixel.blue;
    }
    const Address output = job.output + 3 * index;
    if (job.width % 4 || output % 4) {
      STOKER_UNROLL
      for (i32 i = 0; i < 12; i++) at<u8>(output)[i] = bytes[i];
    } else {
      STOKER_UNROLL
      for (i32 i = 0; i < 12; i += 4)
        *at<u32>(output + i) = bytes[i] + 256 * (bytes[i + 1] + 256 * (bytes[i + 2] + 256 * bytes[i + 3]));
    }
  }
}
