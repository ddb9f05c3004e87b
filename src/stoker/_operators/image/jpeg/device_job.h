// One image's work for the CUDA decoder, and the sizes that its kernels and their planner agree on.
#pragma once
#include "_operators/image/jpeg/layout.h"

namespace stoker {

constexpr i32 kJpegThreads = 256;

// Unstuffing: a thread takes 16 aligned bytes at a time.
constexpr i32 kUnstuffPasses = 2;
constexpr i32 kUnstuffTileBytes = kJpegThreads * 16 * kUnstuffPasses;

// Indexing: a thread takes a slice, and a thread block a chunk of slices. The last warp has none, and listens to the
// chunk before.
constexpr i32 kSliceWords = 25;  // odd, to spread the threads over the shared memory banks
constexpr i32 kSliceBits = 32 * kSliceWords;
constexpr i32 kChunkSlices = kJpegThreads - 32;
constexpr i32 kHandedTrails = 30;
constexpr i32 kScanTablesBytes = 23776;
constexpr i32 kStreamSlackWords = 76;  // a block that starts inside the stream cannot read further past its end

STOKER_SHARED i32 scan_bytes(const JpegHeader& header) { return header.scan_end - header.scan_begin; }
STOKER_SHARED i32 index_chunks(const JpegHeader& header) {
  return ceil_div(scan_bytes(header), kChunkSlices * kSliceBits / 8);
}

constexpr i32 kBlockThreads = 128;

// Colour: a thread takes a patch, which is a run of pixels in each of a few rows.
constexpr i32 kColorRun = 4, kColorRows = 4;
STOKER_SHARED i32 color_patches(const Region& region) {
  return ceil_div(region.height, kColorRows) * ceil_div(region.width, kColorRun);
}

// The DC sums of three components, modulo 2^16, in 21-bit lanes. The top bit says that a restart cleared them.
using DcSums = u64;
constexpr DcSums kDcRestarted = 1ull << 63;
STOKER_SHARED DcSums add_dc(DcSums before, DcSums after) {
  return after & kDcRestarted ? after : (before + after) & (kDcRestarted | 0xffffull << 42 | 0xffffull << 21 | 0xffff);
}

struct alignas(8) BlockEntry {
  u32 position;  // of the DC code
  u16 dc;        // summed from the start of the slice, or from a restart within it
  u8 dc_bits, restarted;
};

// Starts as zeros.
struct JpegVerdict {
  u32 complete, damaged;
  u32 bytes_after_scan, stream_bits;
  u32 tickets;  // the first image's counts the chunks that have started, over the whole batch

  STOKER_SHARED bool is_good() const { return complete && !damaged; }
};

// How one chunk hands over to the next. Starts as zeros.
struct ChunkLink {
  u64 guesses[kHandedTrails];  // the states in which trails leave it
  u64 exit_and_blocks;         // the true one, and how many blocks have started by then
  DcSums dc;
};

struct DeviceJpeg {
  Address file, output;
  Address tables;       // ScanTables
  Address tile_counts;  // u32 for each unstuffing tile: bytes kept, and restart markers above bit 16
  Address stream;
  Address slice_dc;  // DcSums before each slice
  Address entries;   // BlockEntry for the MCU rows that the region needs
  Address links, verdict;
  i64 pitch;
  ScanLayout layout;
  JpegHeader header;
  Region region;  // of the stored image
  i32 orientation, format;
};

}  // namespace stoker
