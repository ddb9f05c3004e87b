// A stage of automatic augmentation on the CPU: each image goes to the loop of the operator that has its effect.
#include "color/color.h"
#include "geometry/warp.h"
#include "instruction_set.h"

namespace stoker {
namespace {

void mix_image(const AugmentJob& job) {
  AdjustJob adjust{job.tone.count, job.tone.source, job.tone.output, job.tone.channels, kU8, 1, {}};
  Adjustment& step = adjust.steps[0];
  memcpy(step.matrix, job.matrix, sizeof step.matrix);
  step.gain = 1, step.mixes = 1, step.type = kU8;
  compute_range(adjust, 0, adjust.count);
}

void filter_image(const AugmentJob job) {
  const i64 channels = job.tone.channels, last = (job.width - 1) * channels;
  for (i32 y = 0; y < job.height; y++) {
    const FilterRows rows(job, y);
    u8* out = at<u8>(job.tone.output) + y * (last + channels);
#pragma GCC ivdep
    for (i64 i = channels; i < last; i++) out[i] = rows.filtered(job.matrix, i - channels, i, i + channels);
    filter_pixel(job, 0, y, out);
    filter_pixel(job, job.width - 1, y, out + last);
  }
}

}  // namespace

void augment(const AugmentJob& job) {
  if (!job.tone.count) return;
  if (job.effect == kToneEffect) return compute_range(job.tone, 0, job.tone.count);
  if (job.effect == kMixEffect) return mix_image(job);
  if (job.effect == kFilterEffect) return vectorized([&] { filter_image(job); });
  compute_range(warp_of(job), 0, job.tone.count);
}

}  // namespace stoker
