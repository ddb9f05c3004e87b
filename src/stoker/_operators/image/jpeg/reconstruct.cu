// Stage 3 of the CUDA JPEG decoder: the blocks that a region needs become planes.
#include "_device/tiles.cuh"
#include "_operators/image/jpeg/entropy.h"
#include "_operators/image/jpeg/sixteen.cuh"

using namespace stoker;

namespace {

struct alignas(8) BlockRow {
  u32 word[2];
};

// Known to the compiler, so that a block is put in order by naming registers.
struct NaturalOrder {
  u8 index[64] = {};
  __device__ constexpr NaturalOrder() {
    for (i32 i = 0; i < 64; i++) index[i] = u8(natural_index(i));
  }
};

// Where a block of a component lies in the scan.
__device__ inline i32 scan_order(const DeviceJpeg& job, i32 component, i32 y, i32 x) {
  i32 place = 0;
  for (i32 i = 0; i < component; i++) place += job.header.component[i].across * job.header.component[i].down;
  i32 down = job.header.component[component].down, across = job.header.component[component].across;
  return (y / down * job.layout.mcus_across + x / across) * job.layout.blocks_per_mcu + place + y % down * across +
         x % across;
}

}  // namespace

// One thread for each block. A tile holds one component, so its blocks share tables and take about as long.
#define SIX_AT_A_TIME kBlockThreads, 6  // on a multiprocessor, which bounds the registers
STOKER_KERNEL(jpeg_blocks, SIX_AT_A_TIME, DeviceJpeg) {
  __shared__ DeviceJpeg job;
  __shared__ HuffmanTable table;
  __shared__ u32 coefficients[kBlockThreads][33];  // pairs of i16 in zig-zag order, padded against bank conflicts
  __shared__ i32 quant[64];
  i32 tile = load_job(job, jobs, first_tile, job_count, blockIdx.x), component = 0;
  JpegVerdict& verdict = *at<JpegVerdict>(job.verdict);
  for (;; component++) {
    i32 tiles =
        ceil_div(job.layout.plane[component].blocks_down * job.layout.plane[component].blocks_across, kBlockThreads);
    if (tile < tiles) break;
    tile -= tiles;
  }
  const JpegComponent& coding = job.header.component[component];
  const ScanTables& tables = *at<const ScanTables>(job.tables);
  copy_wide(&table, tables.tables + coding.ac_slot, sizeof table);
  if (threadIdx.x < 64) {
    const u8* step = at<const u8>(job.file) + coding.quant_at + threadIdx.x * coding.quant_bytes;
    quant[threadIdx.x] = coding.quant_bytes == 2 ? step[0] << 8 | step[1] : step[0];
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
                    tables.books[coding.ac_slot], values);

  constexpr NaturalOrder kOrder;
  i32 block[64];
  STOKER_UNROLL
  for (i32 i = 0; i < 64; i++) block[kOrder.index[i]] = values[i] * quant[i];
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
