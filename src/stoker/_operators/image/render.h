// The fused pass over a uint8 image of up to four channels: resample, crop, flip, normalise, convert, transpose.
//
// Resampling is integer arithmetic, so every processor gives the same bytes: rows are blended first, into
// 16-bit values with 6 fraction bits, and then columns.
#pragma once
#include "_data/convert.h"
#include "_operators/image/filters.h"

namespace stoker {

struct RenderJob {
  Address source;  // the stored pixels, which need only cover what the axes read
  Address output;
  Address weights;  // GPU only: scratch of weight_table_bytes(y) + weight_table_bytes(x)
  i64 pitch;
  Axis y, x;
  i32 top, left;  // where the stored pixels lie in the axes' coordinates
  i32 channels, output_channels, output_type, planar;
  float mean[4], scale[4], fill[4], shift;
};

STOKER_SHARED i16 round_blend(i32 sum) { return i16((sum + (1 << 7)) >> 8); }
STOKER_SHARED i32 round_pixel(i32 sum) { return clamp((sum + (1 << 19)) >> 20, 0, 255); }

// The output types of this pass: RENDER_TYPES in view.py.
template <class Visit>
STOKER_SHARED void with_render_type(i32 type, Visit visit) {
  switch (type) {
    case kU8:
      return visit(u8{});
    case kI8:
      return visit(i8{});
    case kF16:
      return visit(Half{});
    case kBF16:
      return visit(BFloat{});
    default:
      return visit(float{});
  }
}

template <class Out>
STOKER_SHARED void store_channel(const RenderJob& job, i32 y, i32 x, i32 channel, i32 value) {
  i64 pixel = i64(y) * job.x.count + x;
  i64 index = job.planar ? i64(channel) * job.y.count * job.x.count + pixel : pixel * job.output_channels + channel;
  float result = channel < job.channels ? normalize(float(value), job.mean[channel], job.scale[channel], job.shift)
                                        : job.fill[channel];
  at<Out>(job.output)[index] = convert<Out>(result);
}

// The GPU's table for an axis: each output's start, then the weights, tap by tap.
STOKER_SHARED i64 weight_table_bytes(const Axis& axis) {
  return (i64(axis.count) * (4 + 2 * Taps(axis).count()) + 3) / 4 * 4;
}

constexpr i32 kRenderThreads = 256, kBandRows = kRenderThreads / 32;  // a band has a column for each thread

}  // namespace stoker
