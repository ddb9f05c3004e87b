// Stage 3 of the CUDA JPEG decoder: the blocks that a region needs become planes, and the planes become pixels.
#include "_device/tiles.cuh"
#include "_operators/image/jpeg/entropy.h"
#include "_operators/image/jpeg/sixteen.cuh"

using namespace stoker;

namespace {

struct alignas(8) BlockRow {
  u32 word[2];
};

// Where a block of a component lies in the scan.
__device__ inline i32 scan_order(const DeviceJpeg& job, i32 component, i32 y, i32 x) {
  i32 place = 0;
  for (i32 i = 0; i < component; i++) place += job.header.component[i].across * job.header.component[i].down;
  i32 down = job.header.component[component].down, across = job.header.component[component].across;
  return (y / down * job.layout.mcus_across + x / across) * job.layout.blocks_per_mcu + place + y % down * across +
         x % across;
}

// A run of a component's pixels, one to a byte. Those past `count` are arbitrary.
__device__ inline u32 upsampled_run(const Plane& plane, i32 y, i32 x, i32 count) {
  if (x % kColorRun == 0 && plane.zoom_x * plane.zoom_y == 1) return *reinterpret_cast<const u32*>(plane.address(y, x));
  if (x % kColorRun == 0 && count == kColorRun && plane.zoom_x == 2 && plane.interpolates())
    return plane.doubled_run(y, x);
  u32 run = 0;
  for (i32 i = 0; i < count; i++) run |= plane.upsampled(y, x + i) << 8 * i;
  return run;
}

}  // namespace

// One thread for each block. A tile holds one component, so its blocks share tables and take about as long.
STOKER_KERNEL(jpeg_blocks, kBlockThreads, DeviceJpeg) {
  __shared__ DeviceJpeg job;
  __shared__ HuffmanTable table;
  __shared__ u32 coefficients[kBlockThreads][33];  // pairs of i16, padded against bank conflicts
  __shared__ i32 quant[64];
  __shared__ u8 natural[64];
  i32 tile = load_job(job, jobs, first_tile, job_count, blockIdx.x), component = 0;
  JpegVerdict& verdict = *at<JpegVerdict>(job.verdict);
  for (;; component++) {
    i32 tiles =
        ceil_div(job.layout.plane[component].blocks_down * job.layout.plane[component].blocks_across, kBlockThreads);
    if (tile < tiles) break;
    tile -= tiles;
  }
  const JpegComponent& coding = job.header.component[component];
  copy_wide(&table, at<const HuffmanTable>(job.tables) + coding.ac_slot, sizeof table);
  if (threadIdx.x < 64) {
    const u8* step = at<const u8>(job.file) + coding.quant_at + threadIdx.x * coding.quant_bytes;
    natural[threadIdx.x] = u8(natural_index(threadIdx.x));
    quant[natural[threadIdx.x]] = coding.quant_bytes == 2 ? step[0] << 8 | step[1] : step[0];
  }
  u32* pairs = coefficients[threadIdx.x];
  for (i32 i = 0; i < 32; i++) pairs[i] = 0;
  __syncthreads();

  const Plane plane = job.layout.plane[component];
  i32 index = tile * kBlockThreads + threadIdx.x, y = index / plane.blocks_across, x = index % plane.blocks_across;
  if (y >= plane.blocks_down || !verdict.is_good()) return;  // otherwise, entries may be unwritten
  i32 order = scan_order(job, component, plane.top / 8 + y, plane.left / 8 + x);
  BlockEntry entry = at<const BlockEntry>(job.entries)[order - job.layout.first_needed_block];
  DcSums before = entry.restarted ? 0 : at<const DcSums>(job.slice_dc)[entry.position / kSliceBits];
  i16* values = reinterpret_cast<i16*>(pairs);
  values[0] = i16(entry.dc + (before >> 21 * component));
  read_coefficients(BitReader(at<const u32>(job.stream), entry.position + entry.dc_bits), table,
                    [&](u32 zigzag, i32 value) { values[natural[zigzag]] = i16(value); });

  i32 block[64];
  STOKER_UNROLL
  for (i32 i = 0; i < 64; i++) block[i] = values[i] * quant[i];
  if (!inverse_dct(block)) verdict.damaged = 1;
  BlockRow* rows = at<BlockRow>(plane.samples) + i64(y) * 8 * plane.blocks_across + x;
  STOKER_UNROLL
  for (i32 row = 0; row < 8; row++) {
    BlockRow packed = {};
    STOKER_UNROLL
    for (i32 i = 0; i < 8; i++) packed.word[i / 4] |= u32(block[8 * row + i]) << i % 4 * 8;
    rows[row * plane.blocks_across] = packed;
  }
}

STOKER_KERNEL(jpeg_color, kJpegThreads, DeviceJpeg) {
  __shared__ DeviceJpeg job;
  const i32 begin = load_job(job, jobs, first_tile, job_count, blockIdx.x) * kColorTileRuns;
  const Region region = job.region;
  const u32 across = ceil_div(region.width, kColorRun), end = lesser(begin + kColorTileRuns, color_runs(region));
  const bool converts = job.layout.planes == 3 && job.header.is_ycbcr,
             in_words = job.orientation == 1 && job.format != kGray;
  for (u32 run = begin + threadIdx.x; run < end; run += kJpegThreads) {
    const i32 y = run / across, x = run % across * kColorRun, count = lesser(kColorRun, region.width - x);
    u32 samples[3], words[3] = {};
    STOKER_UNROLL
    for (i32 c = 0; c < 3; c++) {
      samples[c] = c == 0 || job.layout.planes == 3
                       ? upsampled_run(job.layout.plane[c], region.top + y, region.left + x, count)
                       : samples[0];
    }
    STOKER_UNROLL
    for (i32 i = 0; i < kColorRun; i++) {
      Rgb pixel = {u8(samples[0] >> 8 * i), u8(samples[1] >> 8 * i), u8(samples[2] >> 8 * i)};
      if (converts) pixel = ycbcr_to_rgb(pixel.red, pixel.green, pixel.blue);
      if (in_words) {
        const i32 bytes[3] = {job.format == kRgb ? pixel.red : pixel.blue, pixel.green,
                              job.format == kRgb ? pixel.blue : pixel.red};
        STOKER_UNROLL
        for (i32 c = 0; c < 3; c++) words[(3 * i + c) / 4] |= u32(bytes[c]) << (3 * i + c) % 4 * 8;
      } else if (i < count) {
        i64 offset = upright_offset(y, x + i, region, job.orientation, job.pitch, job.format == kGray ? 1 : 3);
        write_pixel(at<u8>(job.output) + offset, pixel, job.format);
      }
    }
    STOKER_UNROLL
    for (i32 i = 0; i < 3; i++) {
      if (in_words) at<u32>(job.output + y * job.pitch + 3 * x)[i] = words[i];
    }
  }
}
