// Mixes a sample with a partner of the same shape: by blending, by pasting a box, and as labels.
#pragma once
#include "_data/convert.h"

namespace stoker {

struct MixupJob {
  i64 count;
  Address own, partner, output;
  float weight;  // of `own`
  i32 source_type, output_type;
};

STOKER_SHARED float mix_values(float own, float partner, float weight) { return own * weight + partner * (1 - weight); }

// A sample that is not mixed owes nothing to its partner, not even a NaN.
STOKER_SHARED void compute_element(const MixupJob& job, i64 index) {
  if (job.weight == 1 && job.source_type == job.output_type) {
    return with_type(job.source_type,
                     [&](auto tag) { at<decltype(tag)>(job.output)[index] = at<const decltype(tag)>(job.own)[index]; });
  }
  float value = load_float(job.own, job.source_type, index);
  if (job.weight != 1) value = mix_values(value, load_float(job.partner, job.source_type, index), job.weight);
  store(job.output, job.output_type, index, value);
}

// A sample is any number of volumes of (depth, height, row); a row takes in the axes after the width.
struct CutmixJob {
  i64 count;
  Address own, partner, output;
  i64 shape[3], begin[3], end[3];
  i32 element_bytes;
};

STOKER_SHARED bool row_meets_box(const CutmixJob& job, i64 row) {
  const i64 y = row % job.shape[1], z = row / job.shape[1] % job.shape[0];
  return z >= job.begin[0] && z < job.end[0] && y >= job.begin[1] && y < job.end[1];
}

STOKER_SHARED void compute_element(const CutmixJob& job, i64 index) {
  const i64 row = index / job.shape[2], x = index - row * job.shape[2];
  const Address source = x >= job.begin[2] && x < job.end[2] && row_meets_box(job, row) ? job.partner : job.own;
  if (job.element_bytes == 1) at<u8>(job.output)[index] = at<const u8>(source)[index];
  if (job.element_bytes == 2) at<u16>(job.output)[index] = at<const u16>(source)[index];
  if (job.element_bytes == 4) at<u32>(job.output)[index] = at<const u32>(source)[index];
  if (job.element_bytes == 8) at<u64>(job.output)[index] = at<const u64>(source)[index];
}

struct MixLabelsJob {
  i64 count;  // classes
  Address own, partner, output;
  float weight, smoothing;
  i32 source_type, is_soft;
};

STOKER_SHARED float share_of_class(const MixLabelsJob& job, Address label, i64 index) {
  if (job.is_soft) return load_float(label, job.source_type, index);
  return load_float(label, job.source_type, 0) == float(index) ? 1.0f : 0.0f;
}

STOKER_SHARED void compute_element(const MixLabelsJob& job, i64 index) {
  float mixed = mix_values(share_of_class(job, job.own, index), share_of_class(job, job.partner, index), job.weight);
  at<float>(job.output)[index] = mixed * (1 - job.smoothing) + job.smoothing / float(job.count);
}

}  // namespace stoker
