// An affine map of uint8 pixels with one or three channels, in 16.16 fixed point.
#pragma once
#include "_device/portable.h"

namespace stoker {

struct ColorJob {
  i64 count;  // pixels
  Address source, output;
  i32 matrix[12];  // a row for each output channel: three weights, then the offset
  i32 source_channels, output_channels;
};

STOKER_SHARED void compute_element(const ColorJob& job, i64 index) {
  const u8* pixel = at<const u8>(job.source) + index * job.source_channels;
  i32 a = pixel[0], b = job.source_channels == 3 ? pixel[1] : 0, c = job.source_channels == 3 ? pixel[2] : 0;
  for (i32 channel = 0; channel < job.output_channels; channel++) {
    const i32* row = job.matrix + 4 * channel;
    i32 value = (row[0] * a + row[1] * b + row[2] * c + row[3] + 0x8000) >> 16;
    at<u8>(job.output)[index * job.output_channels + channel] = u8(clamp(value, 0, 255));
  }
}

}  // namespace stoker
