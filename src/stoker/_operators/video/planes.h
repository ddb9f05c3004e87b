// A decoded frame's planes to three interleaved bytes a pixel: chroma is interpolated, and then a matrix is applied.
// The frame is turned upright on the way.
#pragma once
#include "_device/portable.h"

namespace stoker {

struct PlanesJob {
  i64 count;  // pixels
  Address output;
  Address planes[3];     // with none, every pixel is the matrix's offsets
  i64 pitches[3];        // in bytes
  i32 width, height;     // as stored
  i32 shift_x, shift_y;  // 1 if chroma has half the resolution along that axis, else 0
  i32 chroma_step;       // 2 if the two chroma planes are interleaved, else 1
  i32 extra_bits;        // beyond 8. With any, a sample takes two bytes
  i32 matrix[12];        // a row for each output channel: three 16-bit weights for 12-bit values, then the offset
  i32 turn;              // a sum of the flags below
};

// The stored columns and rows are reversed first, and then exchanged.
constexpr i32 kReversesColumns = 1, kReversesRows = 2, kTransposes = 4;

constexpr i32 kPlanesFractionBits = 17;

template <class Sample>
STOKER_SHARED const Sample* plane_row(const PlanesJob& job, i32 plane, i32 row) {
  return at<const Sample>(job.planes[plane] + row * job.pitches[plane]);
}

// Chroma lies midway between its pixels, so a pixel takes three parts of its own sample and one of this neighbour.
STOKER_SHARED i32 farther_sample(i32 pixel, i32 shift, i32 extent) {
  return shift ? clamp((pixel >> 1) + (pixel & 1) * 2 - 1, 0, (extent - 1) >> 1) : pixel;
}

STOKER_SHARED i32 mixed_channel(const i32* row, i32 a, i32 b, i32 c) {
  return clamp((row[0] * a + row[1] * b + row[2] * c + row[3]) >> kPlanesFractionBits, 0, 255);
}

// A damaged stream may set bits that its depth does not have.
STOKER_SHARED i32 twelve_bits(i32 sixteenths, i32 extra_bits) { return lesser(sixteenths >> extra_bits, 4095); }

template <class Sample>
STOKER_SHARED void read_pixel(const PlanesJob& job, i32 x, i32 y, i32* values) {
  values[0] = twelve_bits(16 * plane_row<Sample>(job, 0, y)[x], job.extra_bits);
  const i32 own = (x >> job.shift_x) * job.chroma_step;
  const i32 other = farther_sample(x, job.shift_x, job.width) * job.chroma_step;
  STOKER_UNROLL
  for (i32 plane = 1; plane < 3; plane++) {
    const Sample* near = plane_row<Sample>(job, plane, y >> job.shift_y);
    const Sample* far = plane_row<Sample>(job, plane, farther_sample(y, job.shift_y, job.height));
    values[plane] = twelve_bits(9 * near[own] + 3 * (near[other] + far[own]) + far[other], job.extra_bits);
  }
}

STOKER_SHARED void compute_element(const PlanesJob& job, i64 index) {
  const bool transposes = job.turn & kTransposes;
  const i32 columns = transposes ? job.height : job.width;
  const i32 row = i32(index) / columns, column = i32(index) - row * columns;
  i32 x = transposes ? row : column, y = transposes ? column : row;
  if (job.turn & kReversesColumns) x = job.width - 1 - x;
  if (job.turn & kReversesRows) y = job.height - 1 - y;
  i32 values[3] = {0, 0, 0};
  if (job.planes[0]) job.extra_bits ? read_pixel<u16>(job, x, y, values) : read_pixel<u8>(job, x, y, values);
  u8* pixel = at<u8>(job.output) + 3 * index;
  STOKER_UNROLL
  for (i32 channel = 0; channel < 3; channel++)
    pixel[channel] = u8(mixed_channel(job.matrix + 4 * channel, values[0], values[1], values[2]));
}

}  // namespace stoker
