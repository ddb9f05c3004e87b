// The CPU's side of the box operators that also run on the GPU.
#include "_operators/boxes/encoder.h"

#include "_operators/boxes/move.h"
#include "bindings/kernel.h"
#include "instruction_set.h"

namespace stoker {
namespace {

// Lets one box compete for every anchor, and gives the bits of its largest overlap. Overlaps are never negative, so
// their bits order as they do; compilers vectorise these steps on integers, and not on floats.
inline i32 offer_box(Corners box, i32 number, const float* __restrict anchors, i64 count, i32* __restrict overlaps,
                     i32* __restrict best, i32* __restrict best_box) {
  for (i64 i = 0; i < count; i++)
    overlaps[i] = bit_cast<i32>(intersection_over_union(box, load_anchor(anchors, count, i)));
  i32 largest = 0;
  for (i64 i = 0; i < count; i++) {
    const i32 overlap = overlaps[i], rival = best[i], loses = -i32(overlap < rival);
    largest = greater(largest, overlap);
    best_box[i] = (best_box[i] & loses) | (number & ~loses);
    best[i] = greater(rival, overlap);
  }
  return largest;
}

void encode(EncodeJob& job) {
  thread_local std::vector<i32> overlaps, best, best_box;
  const i64 count = job.count;
  memcpy(at<float>(job.encoded_boxes), at<const float>(job.unmatched), 16 * count);
  memset(at<i32>(job.encoded_labels), 0, 4 * count);
  if (!job.box_count) return;
  overlaps.resize(count), best_box.resize(count), best.assign(count, 0);
  i32 *own = overlaps.data(), *bests = best.data(), *holders = best_box.data();
  vectorized([&] {
    for (i32 box = 0; box < job.box_count; box++) {
      i32 largest = offer_box(load_box(job, box), box, at<const float>(job.anchors), count, own, bests, holders);
      i32 last = 0;
      for (i32 i = 0; i < i32(count); i++) last = greater(last, -i32(own[i] == largest) & i);
      bests[last] = bit_cast<i32>(kBestOverlap), holders[last] = box;
    }
  });
  const float criteria = job.criteria;
  for (i64 i = 0; i < count; i++) {
    if (bit_cast<float>(bests[i]) > criteria) encode_anchor(job, i, holders[i]);
  }
}

}  // namespace

STOKER_TABLE(ENCODE_JOB, EncodeJob, count, box_count, boxes, labels, anchors, best_anchors, unmatched, encoded_boxes,
             encoded_labels, criteria, scale, means, stds, gives_offsets);
STOKER_TABLE(MOVE_BOXES_JOB, MoveBoxesJob, count, source, output, scale, shift, has_corners);

STOKER_BINDINGS(module) {
  bind_samples<EncodeJob>(module, "encode_boxes", encode, 1);
  bind_elements<MoveBoxesJob>(module, "move_boxes");
}

}  // namespace stoker
