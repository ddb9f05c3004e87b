// A stage of automatic augmentation on the CPU: each image goes to the loop of the operator that has its effect.
#include "_operators/augment/stage.h"

#include <algorithm>
#include <vector>

#include "_operators/color/loops.h"
#include "_operators/geometry/warp_cpu.h"
#include "bindings/kernel.h"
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

// Each row is made into floats once, in a ring of three.
void filter_image(const AugmentJob job) {
  const i64 channels = job.tone.channels, stride = job.width * channels, last = stride - channels;
  std::vector<float> ring(3 * stride);
  auto row = [&](i32 y) { return ring.data() + y % 3 * stride; };
  auto widen_row = [&](i32 y) { std::copy_n(at<const u8>(job.tone.source) + y * stride, stride, row(y)); };
  widen_row(0);
  for (i32 y = 0; y < job.height; y++) {
    if (y + 1 < job.height) widen_row(y + 1);
    const float* rows[3] = {row(neighbour(y, -1, job.height)), row(y), row(neighbour(y, 1, job.height))};
    u8* out = at<u8>(job.tone.output) + y * stride;
#pragma GCC ivdep
    for (i64 i = channels; i < last; i++) out[i] = filtered(job.matrix, rows, i - channels, i, i + channels);
    filter_pixel(job, 0, y, out);
    filter_pixel(job, job.width - 1, y, out + last);
  }
}

void augment(AugmentJob& job) {
  if (!job.tone.count) return;
  if (job.effect == kToneEffect) return compute_range(job.tone, 0, job.tone.count);
  if (job.effect == kMixEffect) return mix_image(job);
  if (job.effect == kFilterEffect) return vectorized([&] { filter_image(job); });
  compute_range(warp_of(job), 0, job.tone.count);
}

}  // namespace

STOKER_TABLE(AUGMENT_JOB, AugmentJob, tone, effect, height, width, matrix, shape, filter, border, fill);

STOKER_BINDINGS(module) { bind_samples<AugmentJob>(module, "augment", augment, 1); }

}  // namespace stoker
