// Stage 4 of the CUDA JPEG decoder: the planes become upright pixels.
#include "_device/tiles.cuh"
#include "_operators/image/jpeg/device_job.h"

using namespace stoker;

namespace {

// One component of a patch: a word for each row, with a pixel in each byte. What lies outside the region is arbitrary.
struct Patch {
  u32 rows[kColorRows];
};

// `make(y)` gives a row. Unrolled, so that the rows' loads do not wait for one another.
template <class Make>
__device__ inline Patch patch_of(const Region& place, Make make) {
  Patch patch;
  STOKER_UNROLL
  for (i32 i = 0; i < kColorRows; i++) patch.rows[i] = make(place.top + lesser(i, place.height - 1));
  return patch;
}

__device__ inline Patch upsampled_patch(const Plane& plane, const Region& place) {
  const i32 x = place.left;
  if (x % kColorRun == 0 && plane.zoom_x * plane.zoom_y == 1)
    return patch_of(place, [&](i32 y) { return __ldg(reinterpret_cast<const u32*>(plane.address(y, x))); });
  if (x % kColorRun == 0 && place.width == kColorRun && plane.zoom_x == 2 && plane.interpolates())
    return patch_of(place, [&](i32 y) { return plane.doubled_run(y, x); });
  Patch patch = {};
#pragma unroll 1
  for (i32 n = 0; n < kColorRows * place.width; n++) {
    const i32 row = n % kColorRows, column = n / kColorRows;
    const u32 sample = plane.upsampled(place.top + lesser(row, place.height - 1), x + column);
    STOKER_UNROLL
    for (i32 i = 0; i < kColorRows; i++) patch.rows[i] |= i == row ? sample << 8 * column : 0;
  }
  return patch;
}

}  // namespace

STOKER_KERNEL(jpeg_color, kJpegThreads, DeviceJpeg) {
  __shared__ DeviceJpeg job;
  const u32 patch = load_job(job, jobs, first_tile, job_count, blockIdx.x) * kJpegThreads + threadIdx.x;
  const Region region = job.region;
  const u32 across = ceil_div(region.width, kColorRun);
  const i32 top = patch / across * kColorRows, x = patch % across * kColorRun;
  if (top >= region.height) return;
  const Region place = {region.top + top, region.left + x, lesser(kColorRows, region.height - top),
                        lesser(kColorRun, region.width - x)};
  Patch samples[3];
  STOKER_UNROLL
  for (i32 c = 0; c < 3; c++) samples[c] = upsampled_patch(job.layout.plane[c < job.layout.planes ? c : 0], place);

  const bool converts = job.layout.planes == 3 && job.header.is_ycbcr;
  const i32 format = job.format, orientation = job.orientation;
  const i64 pitch = job.pitch;
  u8* output = at<u8>(job.output);
  STOKER_UNROLL
  for (i32 row = 0; row < kColorRows; row++) {
    if (row == place.height) break;
    u32 pixels[kColorRun];  // in the order of the output's channels
    STOKER_UNROLL
    for (i32 i = 0; i < kColorRun; i++) {
      auto level = [&](i32 c) { return u8(samples[c].rows[row] >> 8 * i); };
      const Rgb pixel = converts ? ycbcr_to_rgb(level(0), level(1), level(2)) : Rgb{level(0), level(1), level(2)};
      pixels[i] =
          pixel.red * (format == kBgr ? 65536 : 1) + pixel.green * 256 + pixel.blue * (format == kBgr ? 1 : 65536);
    }
    if (orientation == 1 && format != kGray) {
      u32* words = reinterpret_cast<u32*>(output + (top + row) * pitch + 3 * x);
      STOKER_UNROLL
      for (i32 i = 0; i < 3; i++) words[i] = pixels[i] >> 8 * i | pixels[i + 1] << (24 - 8 * i);
      continue;
    }
#pragma unroll 1
    for (i32 i = 0; i < place.width; i++) {
      const u32 pixel = i == 0 ? pixels[0] : i == 1 ? pixels[1] : i == 2 ? pixels[2] : pixels[3];
      const i64 offset = upright_offset(top + row, x + i, region, orientation, pitch, format == kGray ? 1 : 3);
      write_pixel(output + offset, {u8(pixel), u8(pixel >> 8), u8(pixel >> 16)}, format == kGray ? kGray : kRgb);
    }
  }
}
