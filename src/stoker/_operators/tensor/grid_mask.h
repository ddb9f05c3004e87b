// Zeroes the pixels that lie in a grid of squares.
#pragma once
#include "_operators/tensor/place.h"

namespace stoker {

// Planes of (height, width) pixels, each `units` of `unit` bytes. The grid's lengths are in tiles.
struct GridMaskJob {
  i64 count;  // pixels
  Address source, output;
  i64 height, width, unit, units;
  float cosine, sine, shift_x, shift_y, ratio;
};

STOKER_SHARED bool is_masked(const GridMaskJob& job, float x, float y) {
  const float across = -job.shift_x - y * job.sine + x * job.cosine;
  const float down = -job.shift_y + y * job.cosine + x * job.sine;
  return (across - floorf(across) < job.ratio) & (down - floorf(down) < job.ratio);
}

STOKER_SHARED void compute_element(const GridMaskJob& job, i64 index) {
  const i64 row = index / job.width;
  const bool masked = is_masked(job, float(index - row * job.width), float(row % job.height));
  with_unit(job.unit, [&](auto tag) {
    for (i64 i = index * job.units; i < (index + 1) * job.units; i++)
      at<decltype(tag)>(job.output)[i] = masked ? tag : at<const decltype(tag)>(job.source)[i];
  });
}

}  // namespace stoker
