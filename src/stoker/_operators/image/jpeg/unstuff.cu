// Stage 1 of the CUDA JPEG decoder: Huffman tables, and the scan without its byte stuffing.
#include "_device/tiles.cuh"
#include "_operators/image/jpeg/entropy.h"
#include "_operators/image/jpeg/sixteen.cuh"

using namespace stoker;

namespace {

// Bit i of the result says whether byte i is 0xFF (or zero, if `flip` is 0).
__device__ inline u32 match_bytes(const Sixteen& bytes, u32 flip) {
  u32 matches = 0;
  STOKER_UNROLL
  for (i32 i = 0; i < 4; i++) {
    u32 word = bytes.word[i] ^ flip, high_bits = ~(((word & 0x7f7f7f7f) + 0x7f7f7f7f) | word) & 0x80808080;
    matches |= (high_bits >> 7) * 0x10204080 >> 28 << 4 * i;
  }
  return matches;
}

// Sixteen bytes of a scan, with a bit for each.
struct Piece {
  Sixteen bytes;
  i32 offset;
  u32 kept = 0;
  u32 markers = 0;  // second bytes of markers

  __device__ Piece(const DeviceJpeg& job, i32 index, i32 end) {
    i32 begin = job.header.scan_begin;
    offset = begin - i32((job.file + begin) % 16) + 16 * index;
    if (offset >= end) return;
    const u8* file = at<const u8>(job.file);
    bytes = *reinterpret_cast<const Sixteen*>(file + offset);
    u32 inside = (0xffff << greater(begin - offset, 0)) & (0xffff >> greater(offset + 16 - end, 0));
    u32 escaped = (match_bytes(bytes, ~0u) & inside) << 1 | (offset > begin && file[offset - 1] == 0xff);
    u32 zeros = match_bytes(bytes, 0);
    kept = inside & ~(escaped & zeros);
    markers = inside & escaped & ~zeros;
  }

  __device__ u32 counts() const { return __popc(kept) | __popc(markers) << 16; }
};

}  // namespace

// Four thread blocks for each image. They also clear what the later kernels expect to be zeros.
STOKER_KERNEL(jpeg_tables, kJpegThreads, DeviceJpeg) {
  __shared__ CodeBook book;
  __shared__ u16 short_codes[1 << kLookupBits];
  __shared__ u8 counts[16 + 256];
  const DeviceJpeg& job = jobs[blockIdx.x / 4];
  const i32 slot = blockIdx.x % 4, begin = job.header.huffman_at[slot], thread = threadIdx.x;
  if (slot + thread == 0) *at<JpegVerdict>(job.verdict) = {};
  const i32 link_words = index_chunks(job.header) * sizeof(ChunkLink) / 8;
  for (i32 i = slot * kJpegThreads + thread; i < link_words; i += 4 * kJpegThreads) at<u64>(job.links)[i] = 0;

  for (i32 i = thread; i < 16 + 256; i += kJpegThreads) {
    counts[i] = begin && begin + i < job.header.scan_begin ? at<const u8>(job.file)[begin + i] : 0;
  }
  __syncthreads();
  if (thread == 0) book.set_limits(counts);
  book.set_rank(thread, counts, slot < 2);
  __syncthreads();
  for (i32 prefix = thread; prefix < 1 << kLookupBits; prefix += kJpegThreads)
    short_codes[prefix] = u16(book.short_code(prefix));
  __syncthreads();
  ScanTables& output = *at<ScanTables>(job.tables);
  for (i32 i = thread; i < kTableEntries; i += kJpegThreads) {
    const Symbol symbol = i < kPrefixes ? short_codes[i] : book.search(kFirstLongPattern + i - kPrefixes);
    const bool joins = slot >= 2 && i < kPrefixes;
    output.tables[slot].entries[i] = symbol | (joins ? join_symbols(short_codes, i) : symbol) << 16;
  }
  block_copy(&output.books[slot], &book);
}

// Counts what each tile keeps, and finds the first marker that is not a restart: the scan ends there.
STOKER_KERNEL(jpeg_measure, kJpegThreads, DeviceJpeg) {
  __shared__ DeviceJpeg job;
  i32 tile = load_job(job, jobs, first_tile, job_count, blockIdx.x);
  u32 counts = 0, total;
  for (i32 pass = 0; pass < kUnstuffPasses; pass++) {
    Piece piece(job, (tile * kUnstuffPasses + pass) * kJpegThreads + threadIdx.x, job.header.scan_end);
    counts += piece.counts();
    for (u32 rest = piece.markers; rest; rest &= rest - 1) {
      i32 offset = piece.offset + __ffs(rest) - 1;
      if (at<const u8>(job.file)[offset] >> 3 != 0xd0 >> 3) {
        atomicMax(&at<JpegVerdict>(job.verdict)->bytes_after_scan, u32(job.header.scan_end - offset + 1));
      }
    }
  }
  block_sum(counts, total);
  if (threadIdx.x == 0) at<u32>(job.tile_counts)[tile] = total;
}

STOKER_KERNEL(jpeg_unstuff, kJpegThreads, DeviceJpeg) {
  __shared__ DeviceJpeg job;
  __shared__ u8 packed[16 * kJpegThreads];
  i32 tile = load_job(job, jobs, first_tile, job_count, blockIdx.x);
  JpegVerdict& verdict = *at<JpegVerdict>(job.verdict);
  i32 end = job.header.scan_end - verdict.bytes_after_scan;
  i32 pass_begin = job.header.scan_begin - i32((job.file + job.header.scan_begin) % 16) + tile * kUnstuffTileBytes;
  if (pass_begin >= end) return;

  u64 share = 0, earlier;
  for (i32 i = threadIdx.x; i < tile; i += kJpegThreads) {
    u32 counts = at<const u32>(job.tile_counts)[i];
    share += (counts & 0xffff) | u64(counts >> 16) << 32;
  }
  block_sum(share, earlier);
  u32 written = u32(earlier), restarts = u32(earlier >> 32);

  for (i32 pass = 0; pass < kUnstuffPasses && pass_begin < end; pass++, pass_begin += 16 * kJpegThreads) {
    Piece piece(job, (tile * kUnstuffPasses + pass) * kJpegThreads + threadIdx.x, end);
    u32 total, before = block_sum(piece.counts(), total), to = before & 0xffff, number = restarts + (before >> 16);
    for (u32 rest = piece.markers; rest; rest &= rest - 1) {
      if (at<const u8>(job.file)[piece.offset + __ffs(rest) - 1] != 0xd0 + number++ % 8) verdict.damaged = 1;
    }
    STOKER_UNROLL
    for (i32 i = 0; i < 16; i++) {
      if (piece.kept >> i & 1) packed[to++] = piece.markers >> i & 1 ? 0xff : u8(piece.bytes.word[i / 4] >> i % 4 * 8);
    }
    __syncthreads();
    // Bytes are swapped within each word, so that a word holds its first bit highest.
    for (u32 i = threadIdx.x; i < (total & 0xffff); i += kJpegThreads)
      at<u8>(job.stream)[(written + i) ^ 3] = packed[i];
    written += total & 0xffff;
    restarts += total >> 16;
  }
  if (pass_begin < end) return;

  for (u32 i = threadIdx.x; i < 4 * kStreamSlackWords; i += kJpegThreads) at<u8>(job.stream)[(written + i) ^ 3] = 0;
  if (threadIdx.x == 0) {
    verdict.stream_bits = 8 * written;
    u32 interval = job.header.restart_interval, mcus = job.layout.total_blocks / job.layout.blocks_per_mcu;
    // Some encoders also write a marker after the last whole interval.
    bool as_promised = interval ? restarts >= (mcus - 1) / interval && restarts <= mcus / interval : restarts == 0;
    if (!as_promised) verdict.damaged = 1;
  }
}
