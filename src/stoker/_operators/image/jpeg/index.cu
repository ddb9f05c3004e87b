// Stage 2 of the CUDA JPEG decoder: where each 8x8 block starts in the scan, and its DC value.
//
// A Huffman decoder that starts at the wrong place falls into step with one that started at the right one
// (Weissenberger and Schmidt, "Accelerating JPEG Decompression on GPUs"). So a trail starts from a guess in every
// slice, and crosses a slice in each round, until it enters one in a state in which any other trail has entered it.
// There it joins that trail. The true states are then found by following the joins from the true start.
//
// Blocks with no end-of-block code keep two decoders out of step for hundreds of slices. But the longer trails run, the
// more of them each slice has seen, so the rounds grow only as the square root of that distance. A true trail that
// crosses a whole chunk alone is given up, and the file is left to the CPU, which is the faster serial decoder.
#include "_device/tiles.cuh"
#include "_operators/image/jpeg/sixteen.cuh"
#include "_operators/image/jpeg/slice.h"

using namespace stoker;

namespace {

// A trail has the number of the slice in which it starts. Those that come from the chunk before have the next ones.
constexpr u32 kLastTrail = kChunkSlices + kHandedTrails, kNoTrail = kLastTrail + 1, kNever = 255;
static_assert(kNoTrail == kJpegThreads - 1 && kSliceBits / 2 < 1 << 9);
constexpr u32 kMostVisits = 64, kRoundsBetweenLooks = 8;

// A trail at the start of a slice. Bits 0-14 are its state within the slice, and 15-22 its number. Once it has crossed,
// the bits above count the blocks that started.
using Visit = u32;
constexpr Visit kNoVisit = kNoTrail << 15;
__device__ inline ScanState state_of(Visit visit) { return visit & 0x7fff; }
__device__ inline u32 trail_of(Visit visit) { return visit >> 15 & 255; }

// A link's words start as zeros, and each carries its own ready bit.
constexpr u64 kLinkReady = 1ull << 62;
__device__ inline u64 peek(const u64& word) { return *static_cast<const volatile u64*>(&word); }
__device__ inline void publish(u64& word, u64 value) { *static_cast<volatile u64*>(&word) = value | kLinkReady; }

// Takes over the trails that leave the chunk before, one in each round, and last the true one. That is nearly always
// the latest again, so what follows from it has been worked out by the time that it comes.
struct Handover {
  const ChunkLink* link;  // null for the first chunk
  Visit latest = kNoVisit;
  u32 taken = 0, blocks_before = 0;
  bool is_over = false;

  // Chunks take tickets in order, so the one before has at least started, and can be waited for.
  __device__ Visit next(bool waits) {
    while (!is_over) {
      const u64 truth = link ? peek(link->exit_and_blocks) : kLinkReady;
      const u64 guess = link && taken < kHandedTrails ? peek(link->guesses[taken]) : 0;
      if (truth) {
        is_over = true, blocks_before = u32(truth);
        const Visit exit = (truth & ~kLinkReady) >> 32;
        if (exit == kNoVisit) return latest = kNoVisit;
        return taken && state_of(exit) == state_of(latest) ? kNoVisit : latest = kLastTrail << 15 | state_of(exit);
      }
      if (guess) return latest = (kChunkSlices + taken++) << 15 | state_of(guess);
      if (!waits) break;
    }
    return kNoVisit;
  }
};

struct Join {
  u8 trail, slice;
};

// Finds the slice from which each trail is true if `first` is, following twice as many joins in each step.
__device__ inline void find_true_trails(u32 first, const Join* joins, u8* true_from) {
  __shared__ Join leaps[kJpegThreads];
  const u32 trail = threadIdx.x;
  Join leap = leaps[trail] = joins[trail];
  true_from[trail] = trail == first ? 0 : kNever;
  while (__syncthreads_or(trail == first && leap.trail != kNoTrail)) {
    const bool passes_on = true_from[trail] != kNever && leap.trail != kNoTrail;
    const Join further = leaps[leap.trail];
    __syncthreads();
    if (passes_on) true_from[leap.trail] = leap.slice;
    leap = leaps[trail] = further;
  }
}

}  // namespace

// `first_tile` holds the job and the chunk for each ticket.
STOKER_KERNEL(jpeg_index, kJpegThreads, DeviceJpeg) {
  __shared__ DeviceJpeg job;
  __shared__ HuffmanTable tables[4];
  alignas(16) __shared__ u32 words[4 + kChunkSlices * kSliceWords + 4];
  __shared__ Visit arrivals[kChunkSlices + 1];
  __shared__ u32 queue[kChunkSlices], queued[2];  // a visit, above the slice's number
  __shared__ u16 block_counts[kChunkSlices];
  __shared__ Join joins[kJpegThreads];
  __shared__ u8 true_from[kJpegThreads];
  __shared__ u32 ticket, first_trail, blocks_before;
  __shared__ DcSums dc_carried;
  const u32 thread = threadIdx.x;
  if (thread == 0) ticket = atomicAdd(&at<JpegVerdict>(jobs->verdict)->tickets, 1u);
  __syncthreads();
  const u32 chunk = first_tile[2 * ticket + 1];
  block_copy(&job, jobs + first_tile[2 * ticket]);
  __syncthreads();
  JpegVerdict& verdict = *at<JpegVerdict>(job.verdict);
  if (chunk * kChunkSlices * kSliceBits >= verdict.stream_bits) return;

  // The text starts a little before the chunk, for a look back at a restart marker.
  constexpr u32 kMargin = 4 * 32;
  const u32 origin = chunk * kChunkSlices * kSliceBits - kMargin, end = verdict.stream_bits - origin;
  const u32 slices = lesser<u32>(ceil_div<u32>(end - kMargin, kSliceBits), kChunkSlices);
  copy_wide(tables, at<const ScanTables>(job.tables)->tables, sizeof tables);
  const u32 skipped = chunk ? 0 : 4;
  if (thread < skipped) words[thread] = 0;
  copy_wide(words + skipped, at<const u32>(job.stream) + (chunk * kChunkSlices * kSliceWords + skipped - 4),
            lesser<u32>(sizeof words, end / 8 + 16) - 4 * skipped);
  const ScanText text = {words, tables, at<const ScanTables>(job.tables)->books, job.layout.pattern};
  auto start_of = [&](u32 slice) { return kMargin + slice * kSliceBits; };
  ChunkLink* link = at<ChunkLink>(job.links) + chunk;

  // Half a slice is mostly enough to fall into step. Guesses vary, so that some meet a repeating pattern in phase.
  const u32 guess = kSliceBits / 2 - ((thread + chunk * kChunkSlices) * 0x9e3779b1u >> 26);
  joins[thread] = {kNoTrail, 0};
  if (thread <= slices) arrivals[thread] = kNoVisit;
  __syncthreads();

  // A thread keeps its slice's visits. The one past the last slice keeps those that leave the chunk.
  Visit visits[kMostVisits], entry = kNoVisit;
  u32 visit_count = 0, walks = slices;
  Handover handover = {chunk ? link - 1 : nullptr};
  bool is_crossed = false;
  u32 followed_from = kNoTrail, blocks_to_entry = 0;
  for (u32 round = 0;; round++) {
    // Later rounds have few trails, so they are dealt to the first threads and the other warps rest.
    if (thread < walks) {
      const u32 slice = round ? queue[thread] & 255 : thread, limit = lesser(start_of(slice + 1), end);
      const Visit visit = round ? queue[thread] >> 8 : thread << 15;
      const ScanState state = state_at(start_of(slice) + (round ? 0 : guess)) + state_of(visit);
      BlockCount blocks;
      const ScanState exit = walk(text, skip_flat_area(text, state, limit, blocks), limit, blocks);
      arrivals[slice + 1] = trail_of(visit) << 15 | state_of(exit - state_at(limit));
      block_counts[slice] = u16(blocks.started);
    }
    if (thread == kJpegThreads - 1) {
      arrivals[0] = handover.next(!walks);
      first_trail = trail_of(handover.latest), blocks_before = handover.blocks_before;
      queued[round % 2] = 0;
    }
    const bool knows_start = __syncthreads_or(handover.is_over);
    const u32 first = first_trail;

    if (is_crossed) visits[visit_count - 1] |= u32(block_counts[thread]) << 23;
    is_crossed = false;
    const Visit visit = thread <= slices ? arrivals[thread] : kNoVisit;
    if (visit != kNoVisit) {
      arrivals[thread] = kNoVisit;
      u32 met = kNoTrail;
      for (u32 i = 0; i < visit_count; i++) met = state_of(visits[i]) == state_of(visit) ? trail_of(visits[i]) : met;
      const bool crossed_alone = thread == kChunkSlices && trail_of(visit) >= kChunkSlices;
      if (met != kNoTrail) {
        joins[trail_of(visit)] = {u8(met), u8(thread)};
      } else if (visit_count < kMostVisits && !crossed_alone) {
        is_crossed = thread < slices;
        if (is_crossed) queue[atomicAdd(&queued[round % 2], 1u)] = visit << 8 | thread;
        if (!is_crossed && visit_count < kHandedTrails) publish(link->guesses[visit_count], visit);
        visits[visit_count++] = visit;
      }
    }
    __syncthreads();
    if (walks) followed_from = kNoTrail;
    walks = queued[round % 2];

    // A wrong trail may run on long after the true ones reach the end, so it is not waited for.
    if (walks && (!knows_start || (round + 1) % kRoundsBetweenLooks)) continue;
    if (first != followed_from || first == kNoTrail) {
      find_true_trails(followed_from = first, joins, true_from);
      entry = kNoVisit;
      for (u32 i = 0; i < visit_count; i++) entry = true_from[trail_of(visits[i])] <= thread ? visits[i] : entry;
      u32 blocks;
      blocks_to_entry = block_sum(entry >> 23, blocks);
    }
    if (knows_start && (!walks || __syncthreads_or(thread == slices && entry != kNoVisit))) break;
  }

  // Saturating, because a damaged stream may hold far more blocks than the image.
  const u32 first_block = lesser<u32>(blocks_before + blocks_to_entry, job.layout.total_blocks + 1);
  if (thread == slices) publish(link->exit_and_blocks, u64(entry) << 32 | first_block);

  // If the true trail was given up, no slice sees the last block, and so the scan is not complete.
  SliceRecord record;
  if (thread < slices && entry != kNoVisit) {
    const ScanState state = state_at(start_of(thread)) + state_of(entry);
    record = record_blocks(job, text, state, lesser(start_of(thread + 1), end), first_block, origin, end);
  }
  if (record.damaged) verdict.damaged = 1;
  if (record.complete) verdict.complete = 1;

  DcSums chunk_dc, dc_before = block_scan(record.dc, chunk_dc, [](DcSums a, DcSums b) { return add_dc(a, b); });
  if (thread == 0) {
    DcSums carried = chunk ? 0 : kLinkReady;
    while (!carried) carried = peek(link[-1].dc);
    publish(link->dc, add_dc(dc_carried = carried & ~kLinkReady, chunk_dc));
  }
  __syncthreads();
  if (thread < slices) at<DcSums>(job.slice_dc)[chunk * kChunkSlices + thread] = add_dc(dc_carried, dc_before);
}
