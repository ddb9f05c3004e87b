// Matches boxes to anchors, as in Liu et al., "SSD: Single Shot MultiBox Detector".
#pragma once
#include "_operators/boxes/box.h"

namespace stoker {

struct Corners {
  float left, top, right, bottom;
};

struct EncodeJob {
  i64 count;  // anchors
  i64 box_count;
  Address boxes, labels;
  Address anchors;       // all the lefts, then the tops, rights and bottoms
  Address best_anchors;  // on the GPU: an i32 for each box
  Address unmatched;     // on the CPU: the output for a sample with no boxes
  Address encoded_boxes, encoded_labels;
  float criteria, scale, means[4], stds[4];
  i32 gives_offsets;
};

// A box's best anchor counts as overlapping it by this much, which beats any real overlap.
constexpr float kBestOverlap = 2;

STOKER_SHARED Corners load_box(const EncodeJob& job, i64 index) {
  const float* box = at<const float>(job.boxes) + 4 * index;
  return {snap_to_image(box[0]), snap_to_image(box[1]), snap_to_image(box[2]), snap_to_image(box[3])};
}

STOKER_SHARED Corners load_anchor(const float* anchors, i64 count, i64 index) {
  return {anchors[index], anchors[count + index], anchors[2 * count + index], anchors[3 * count + index]};
}

// Never negative and never NaN.
STOKER_SHARED float intersection_over_union(Corners a, Corners b) {
  float width = greater(lesser(a.right, b.right) - greater(a.left, b.left), 0.0f);
  float height = greater(lesser(a.bottom, b.bottom) - greater(a.top, b.top), 0.0f);
  float shared = width * height;
  float ratio = shared / ((a.right - a.left) * (a.bottom - a.top) + (b.right - b.left) * (b.bottom - b.top) - shared);
  return ratio > 0 ? ratio : 0.0f;
}

STOKER_SHARED void to_centre_and_size(Corners box, float* values) {
  values[0] = (box.left + box.right) * 0.5f, values[1] = (box.top + box.bottom) * 0.5f;
  values[2] = box.right - box.left, values[3] = box.bottom - box.top;
}

// `box` is negative for an anchor that matched none.
STOKER_SHARED void encode_anchor(const EncodeJob& job, i64 index, i64 box) {
  float* output = at<float>(job.encoded_boxes) + 4 * index;
  at<i32>(job.encoded_labels)[index] = box < 0 ? 0 : at<const i32>(job.labels)[box];
  float anchor[4], values[4];
  Corners corners = load_anchor(at<const float>(job.anchors), job.count, index);
  to_centre_and_size(corners, anchor);
  to_centre_and_size(box < 0 ? corners : load_box(job, box), values);
  for (i32 i = 0; i < 4; i++) {
    float value = values[i];
    if (job.gives_offsets && box < 0) {
      value = 0;
    } else if (job.gives_offsets) {
      float own = value * job.scale, base = anchor[i] * job.scale;
      value = i < 2 ? (own - base) / (anchor[i + 2] * job.scale) : float(log(double(own / base)));
      value = (value - job.means[i]) / job.stds[i];
    }
    output[i] = value;
  }
}

// Needs `best_anchors`. The later box wins a tie.
STOKER_SHARED void compute_element(const EncodeJob& job, i64 index) {
  Corners anchor = load_anchor(at<const float>(job.anchors), job.count, index);
  float best = 0;
  i64 best_box = -1;
  for (i64 box = 0; box < job.box_count; box++) {
    bool is_best = at<const i32>(job.best_anchors)[box] == index;
    float overlap = is_best ? kBestOverlap : intersection_over_union(load_box(job, box), anchor);
    if (overlap >= best) best = overlap, best_box = box;
  }
  encode_anchor(job, index, best > job.criteria ? best_box : -1);
}

}  // namespace stoker
