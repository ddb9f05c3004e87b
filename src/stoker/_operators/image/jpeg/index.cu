// Stage 2 of the CUDA JPEG decoder: where each 8x8 block starts in the scan, and its DC value.
//
// A Huffman decoder that starts at the wrong place soon falls into step with one that started at the right one
// (Weissenberger and Schmidt, "Accelerating JPEG Decompression on GPUs"). So each thread decodes its slice from a
// guess, and again whenever its left neighbour's exit state changes. Each round settles at least one more slice, so a
// stream that never falls into step costs one serial decode and no more.
#include "_device/tiles.cuh"
#include "_operators/image/jpeg/device_job.h"

using namespace stoker;

namespace {

constexpr u64 kLinkReady = 1ull << 62;

struct BlockCounter {
  u32 blocks = 0;
  bool met_marker = false;
  __device__ void marker(bool) { met_marker = true; }
  __device__ void block_start(u32, Symbol, u32) { blocks++; }
  __device__ void block_end(u32) {}
};

// A flat area repeats one short MCU, and a wrong guess there can stay wrong for ever, which leaves it to one thread
// after another. So once a decoder has come round to the same state, it skips as many whole turns as the bits repeat.
__device__ inline ScanState skip_flat_area(const u32* words, const HuffmanTable* tables, TablePattern pattern,
                                           ScanState state, u32 limit, BlockCounter& counter) {
  constexpr u32 kLongestTurn = 32;
  const u32 begin = state >> kStatePositionShift;
  if (begin + 4 * kLongestTurn > limit) return state;
  const u32 first_bits = window_at(words, begin), next_bits = window_at(words, begin + 32);
  bool repeats = first_bits == next_bits;
  STOKER_UNROLL
  for (u32 turn = kLongestTurn / 2; turn < kLongestTurn; turn++)
    repeats |= bits_from(first_bits, next_bits, turn) == first_bits;
  if (!repeats) return state;

  BlockCounter trial;
  ScanState reached = state;
  u32 turn = 0;
  do {
    reached = walk(words, tables, pattern, reached, begin + turn + 1, trial);
    turn = (reached >> kStatePositionShift) - begin;
  } while (reached != state + state_at(turn) && turn <= kLongestTurn);
  if (turn > kLongestTurn || trial.met_marker) return state;
  u32 same = 0;
  while (begin + turn + same + 32 <= limit && window_at(words, begin + same) == window_at(words, begin + turn + same))
    same += 32;
  const u32 turns = 1 + same / turn;
  counter.blocks += turns * trial.blocks;
  return state + state_at(turns * turn);
}

// Walks a slice whose state is known to be right: records its blocks, and checks them against the header.
struct BlockRecorder {
  const DeviceJpeg& job;
  const u32* words;
  u32 base_position, stream_bits;
  i32 block;  // the next to start
  u32 place;
  i32 restart_block;
  DcSums dc = 0;
  bool inside_block = false, damaged = false, complete = false;

  __device__ BlockRecorder(const DeviceJpeg& job, const u32* words, u32 base_position, u32 stream_bits, i32 block)
      : job(job),
        words(words),
        base_position(base_position),
        stream_bits(stream_bits),
        block(block),
        place(block % job.layout.blocks_per_mcu) {
    i32 span = job.header.restart_interval * job.layout.blocks_per_mcu;
    restart_block = span ? greater(ceil_div(block, span), 1) * span : -1;
  }

  __device__ void marker(bool all_ones) {
    bool past_image = block - inside_block >= job.layout.total_blocks;  // what follows the last block may be anything
    damaged |= !past_image && (inside_block || !all_ones || block != restart_block);
  }

  __device__ void block_start(u32 position, Symbol symbol, u32 window) {
    if (block == restart_block) {
      bool follows_marker = position % 8 == 0 && position >= 16 && window_at(words, position - 16) >> 16 == 0xffff;
      damaged |= !follows_marker && block < job.layout.total_blocks;
      restart_block += job.header.restart_interval * job.layout.blocks_per_mcu;
      dc = kDcRestarted;
    }
    u32 lane = (job.layout.block_components >> 2 * place & 3) * 21;
    dc = add_dc(dc, u64(u16(symbol_value(symbol, window))) << lane);
    u32 entry = block - job.layout.first_needed_block;
    if (entry < u32(job.layout.needed_blocks)) {
      at<BlockEntry>(job.entries)[entry] = {base_position + position, u16(dc >> lane), u8(symbol_bits(symbol)),
                                            u8(dc >> 63)};
    }
    place = place + 1 == u32(job.layout.blocks_per_mcu) ? 0 : place + 1;
    block++;
    inside_block = true;
  }

  __device__ void block_end(u32 position) {
    complete |= block == job.layout.total_blocks && base_position + position <= stream_bits;
    inside_block = false;
  }
};

// One thread waits, and tells the rest. Chunks take tickets in order, so the one before has at least started.
__device__ inline u64 await_link(const u64* link) {
  __shared__ u64 value;
  __syncthreads();
  if (threadIdx.x == 0) {
    u64 seen;
    while (!((seen = *static_cast<const volatile u64*>(link)) & kLinkReady)) {
    }
    value = seen & ~kLinkReady;
  }
  __syncthreads();
  return value;
}

__device__ inline void publish_link(u64* link, u64 value) { *static_cast<volatile u64*>(link) = value | kLinkReady; }

}  // namespace

STOKER_KERNEL(jpeg_index, kJpegThreads, DeviceJpeg) {
  __shared__ DeviceJpeg job;
  __shared__ HuffmanTable tables[4];
  __shared__ u32 words[kJpegThreads * kSliceWords + 4];
  __shared__ ScanState exits[kJpegThreads];
  __shared__ u32 queue[kJpegThreads], queued[2];  // an entry state within its slice, above the slice's number
  __shared__ u16 block_counts[kJpegThreads];
  __shared__ u32 ticket;
  const i32 thread = threadIdx.x;
  if (thread == 0) ticket = atomicAdd(&at<JpegVerdict>(jobs->verdict)->tickets, 1u);
  __syncthreads();
  const i32 chunk = load_job(job, jobs, first_tile, job_count, ticket);
  JpegVerdict& verdict = *at<JpegVerdict>(job.verdict);
  const u32 stream_bits = verdict.stream_bits;
  if (u32(chunk) * kChunkSlices * kSliceBits >= stream_bits) return;

  // Positions count from the first lead-in slice, which for the first chunk lies before the stream.
  const i32 first_word = (chunk * kChunkSlices - kLeadInSlices) * kSliceWords, stream_words = stream_bits / 32 + 5;
  const u32 base_position = u32(first_word) * 32, end = stream_bits - base_position;
  block_copy(tables, at<const HuffmanTable>(job.tables), 4);
  for (i32 i = thread; i < lesser(kJpegThreads * kSliceWords + 4, stream_words - first_word); i += kJpegThreads) {
    words[i] = first_word + i >= 0 ? at<const u32>(job.stream)[first_word + i] : 0;
  }
  const TablePattern pattern = job.layout.pattern;
  const u32 begin = thread * kSliceBits;
  const bool owned = thread >= kLeadInSlices && begin < end;
  bool active = owned || (chunk > 0 && thread < kLeadInSlices);
  ScanState entry = state_at(begin);
  exits[thread] = state_at(begin + kSliceBits);
  if (thread < 2) queued[thread] = 0;

  // Later rounds have few slices to redo, so they are dealt to the first threads and the other warps rest.
  u32 round = 0;
  auto settle = [&](bool stale) {
    for (;; round++) {
      __syncthreads();
      if (active && thread > 0 && exits[thread - 1] != entry) entry = exits[thread - 1], stale = true;
      if (stale) queue[atomicAdd(&queued[round % 2], 1u)] = (entry - state_at(begin)) << 8 | thread;
      if (thread == 0) queued[(round + 1) % 2] = 0;
      __syncthreads();
      const u32 count = queued[round % 2];
      if (!count) return;
      if (u32(thread) < count) {
        const u32 slice = queue[thread] & 255, limit = lesser((slice + 1) * kSliceBits, end);
        ScanState state = (queue[thread] >> 8) + state_at(slice * kSliceBits);
        BlockCounter counter;
        if (round > 0) state = skip_flat_area(words, tables, pattern, state, limit, counter);
        exits[slice] = walk(words, tables, pattern, state, limit, counter);
        block_counts[slice] = u16(counter.blocks);
      }
      stale = false;
    }
  };
  settle(active);

  ChunkLink* link = at<ChunkLink>(job.links) + chunk;
  u32 blocks_before = 0, blocks;
  if (chunk > 0) {
    u64 before = await_link(&link[-1].state_and_blocks);
    blocks_before = u32(before);
    active = owned;
    if (thread == 0) exits[kLeadInSlices - 1] = ScanState(before >> 32);
    settle(false);
  }
  // Saturating, because a damaged stream may hold far more blocks than the image.
  const u32 most = job.layout.total_blocks + 1;
  const u32 first_block = lesser(blocks_before + block_sum(owned ? u32(block_counts[thread]) : 0, blocks), most);
  if (thread == kJpegThreads - 1) {
    ScanState exit = exits[thread] - state_at(kChunkSlices * kSliceBits);
    publish_link(&link->state_and_blocks, u64(exit) << 32 | lesser(blocks_before + blocks, most));
  }

  BlockRecorder recorder(job, words, base_position, stream_bits, first_block);
  recorder.inside_block = is_inside_block(entry);
  if (owned) walk(words, tables, pattern, entry, lesser(begin + kSliceBits, end), recorder);
  if (recorder.damaged) verdict.damaged = 1;
  if (recorder.complete) verdict.complete = 1;

  DcSums chunk_dc, dc_before = block_scan(recorder.dc, chunk_dc, [](DcSums a, DcSums b) { return add_dc(a, b); });
  DcSums carried = chunk > 0 ? await_link(&link[-1].dc) : 0;
  if (thread == 0) publish_link(&link->dc, add_dc(carried, chunk_dc));
  if (owned) at<DcSums>(job.slice_dc)[chunk * kChunkSlices + thread - kLeadInSlices] = add_dc(carried, dc_before);
}
