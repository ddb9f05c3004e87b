// A window that slides over planes of (depth, height, width, channels), and what it finds beyond their edges.
#pragma once
#include "_data/convert.h"

namespace stoker::filters {

enum Border : i32 { kReflect101, kReflect1001, kWrap, kClamp, kConstant };
enum Operation : i32 { kCorrelate, kSeparable, kMaximum, kMedian };

struct Stencil {
  i64 count;  // output elements
  Address source, output;
  i64 extent[3], output_extent[3], channels;
  i64 window[3], anchor[3];
  Address weights;                      // kCorrelate: floats in the window's shape
  Address fill;                         // kCorrelate: the value of a constant border, or null for zero
  Address column_weights, row_weights;  // kSeparable: symmetric windows, from the middle outwards
  Address slice_weights;                // kSeparable, on the CPU: the same along the depth, or null
  Address addend;                       // kSeparable: floats to add to the result, or null
  u64 flips[2];                         // kMaximum and kMedian: see Keys
  i32 border, source_type, output_type, fill_type;
};

template <Operation kOperation>
struct StencilJob : Stencil {};

// The index that stands for one which may be outside the axis, or -1 for the constant border.
STOKER_SHARED i64 resolve(i64 index, i64 extent, i32 border) {
  if (u64(index) < u64(extent)) return index;
  if (border == kConstant) return -1;
  if (border == kClamp || extent == 1) return index < 0 ? 0 : extent - 1;
  const i64 period = border == kWrap ? extent : 2 * extent - (border == kReflect101 ? 2 : 0);
  index %= period;
  if (index < 0) index += period;
  return index < extent ? index : period - index - (border == kReflect1001);
}

// Where an output element is, and how to find the source's elements in its window.
struct Site {
  i64 plane, z, y, x, channel;

  STOKER_SHARED Site(const Stencil& job, i64 index) {
    const i64 pixel = index / job.channels, row = pixel / job.output_extent[2], slice = row / job.output_extent[1];
    channel = index - pixel * job.channels, x = pixel - row * job.output_extent[2];
    y = row - slice * job.output_extent[1];
    plane = slice / job.output_extent[0], z = slice - plane * job.output_extent[0];
  }

  // Counts through all the planes. Negative in the constant border, as `column` is.
  STOKER_SHARED i64 row(const Stencil& job, i64 tap_z, i64 tap_y) const {
    const i64 slice = resolve(z + tap_z - job.anchor[0], job.extent[0], job.border);
    const i64 line = resolve(y + tap_y - job.anchor[1], job.extent[1], job.border);
    return slice < 0 || line < 0 ? -1 : (plane * job.extent[0] + slice) * job.extent[1] + line;
  }
  STOKER_SHARED i64 column(const Stencil& job, i64 tap_x) const {
    return resolve(x + tap_x - job.anchor[2], job.extent[2], job.border);
  }
  STOKER_SHARED i64 element(const Stencil& job, i64 row, i64 column) const {
    return (row * job.extent[2] + column) * job.channels + channel;
  }
};

}  // namespace stoker::filters
