// One stage of automatic augmentation: every uint8 image of a batch gets an effect of its own.
#pragma once
#include "_operators/color/tone.h"
#include "_operators/geometry/warp.h"

namespace stoker {

// `Effect` in effects.py. Warps come last, and differ in how the matrix's offset is found.
enum Effect : i32 {
  kNoEffect,
  kToneEffect,
  kMixEffect,
  kFilterEffect,
  kWarpEffect,
  kWarpAboutCentre,
  kWarpByHeight,
  kWarpByWidth
};

struct AugmentJob {
  ToneJob tone;  // its pixel count, addresses and channels serve every effect
  i32 effect;
  i32 height, width;
  float matrix[9];  // of colours, of a 3x3 filter, or the 2x3 from output to source
  float shape[2];   // the height and width of which a shift may be a share
  i32 filter, border;
  float fill;
};

STOKER_SHARED WarpJob warp_of(const AugmentJob& job) {
  WarpJob warp{};
  warp.count = job.tone.count, warp.output = job.tone.output, warp.output_type = kU8, warp.mapping = kMapAffine;
  warp.height = warp.source.height = job.height, warp.width = warp.source.width = job.width;
  warp.source.data = job.tone.source, warp.source.depth = 1, warp.source.channels = job.tone.channels;
  warp.source.type = kU8, warp.source.filter = job.filter, warp.source.border = job.border;
  for (float& fill : warp.source.fill) fill = float(nearest_level(job.fill));
  const float centre_x = job.width * 0.5f, centre_y = job.height * 0.5f;
  for (i32 axis = 0; axis < 2; axis++) {
    const float* row = job.matrix + 3 * axis;
    float offset = row[2];
    if (job.effect == kWarpAboutCentre) offset = (axis ? centre_y : centre_x) - (row[0] * centre_x + row[1] * centre_y);
    if (job.effect >= kWarpByHeight) offset *= job.shape[job.effect == kWarpByWidth];
    warp.matrix[3 * axis] = row[0], warp.matrix[3 * axis + 1] = row[1], warp.matrix[3 * axis + 2] = offset;
  }
  return warp;
}

// Neighbours beyond an edge are mirrored about the last pixel.
STOKER_SHARED i32 neighbour(i32 index, i32 step, i32 extent) {
  return u32(index + step) < u32(extent) ? index + step : extent > 1 ? index - step : index;
}

// The other arguments are places within the three rows.
template <class T>
STOKER_SHARED u8 filtered(const float* weights, const T* const* rows, i64 left, i64 middle, i64 right) {
  float sum = 0;
  STOKER_UNROLL
  for (i32 row = 0; row < 3; row++)
    sum = mix(weights + 3 * row, sum, rows[row][left], rows[row][middle], rows[row][right]);
  return u8(nearest_level(sum));
}

STOKER_SHARED void filter_pixel(const AugmentJob& job, i32 x, i32 y, u8* out) {
  const i64 channels = job.tone.channels, stride = job.width * channels;
  const u8* source = at<const u8>(job.tone.source);
  const u8* rows[3] = {source + neighbour(y, -1, job.height) * stride, source + y * stride,
                       source + neighbour(y, 1, job.height) * stride};
  const i64 left = neighbour(x, -1, job.width) * channels, right = neighbour(x, 1, job.width) * channels;
  for (i32 c = 0; c < channels; c++) out[c] = filtered(job.matrix, rows, left + c, x * channels + c, right + c);
}

// A gray image has no colour to change.
STOKER_SHARED void mix_pixel(const AugmentJob& job, const u8* pixel, u8* out) {
  if (job.tone.channels != 3) {
    out[0] = pixel[0];
    return;
  }
  const float red = pixel[0], green = pixel[1], blue = pixel[2];
  for (i32 c = 0; c < 3; c++) out[c] = u8(nearest_level(mix(job.matrix + 3 * c, 0.f, red, green, blue)));
}

}  // namespace stoker
