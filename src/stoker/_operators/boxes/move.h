// Scales and shifts boxes. A negative scale mirrors them.
#pragma once
#include "_operators/boxes/box.h"

namespace stoker {

struct MoveBoxesJob {
  i64 count;  // two for each box: x, then y
  Address source, output;
  float scale[2], shift[2];
  i32 has_corners;  // otherwise a corner and a size
};

STOKER_SHARED void compute_element(const MoveBoxesJob& job, i64 index) {
  const i64 axis = index & 1, first = 2 * index - axis;
  const float* source = at<const float>(job.source) + first;
  const float scale = job.scale[axis], shift = job.shift[axis];
  const float given_end = job.has_corners ? source[2] : source[0] + source[2];
  const float start = snap_to_image(source[0]), end = snap_to_image(given_end);
  const float size = start == source[0] && end == given_end ? source[2] : end - start;
  float* output = at<float>(job.output) + first;
  output[0] = snap_to_image((scale < 0 ? end : start) * scale + shift);
  output[2] = job.has_corners ? snap_to_image((scale < 0 ? start : end) * scale + shift) : size * fabsf(scale);
}

}  // namespace stoker
