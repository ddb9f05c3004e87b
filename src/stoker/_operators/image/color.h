// An affine map of pixels with one or three channels: uint8 to uint8 in 16.16 fixed point, or float RGB to any type.
#pragma once
#include "_data/convert.h"

namespace stoker {

struct ColorJob {
  i64 count;  // pixels
  Address source, output;
  i32 matrix[12];  // a row for each output channel: three weights, then the offset
  i32 source_channels, output_channels;
  float real_matrix[12];  // the same, for output types other than uint8
  i32 output_type;
};

STOKER_SHARED void compute_element(const ColorJob& job, i64 index) {
  if (job.output_type != kU8) {
    const float* rgb = at<const float>(job.source) + index * 3;
    for (i32 channel = 0; channel < job.output_channels; channel++) {
      const float* row = job.real_matrix + 4 * channel;
      float value = row[0] * rgb[0] + row[1] * rgb[1] + row[2] * rgb[2] + row[3];
      store(job.output, job.output_type, index * job.output_channels + channel, value);
    }
    return;
  }
  const u8* pixel = at<const u8>(job.source) + index * job.source_channels;
  i32 a = pixel[0], b = job.source_channels == 3 ? pixel[1] : 0, c = job.source_channels == 3 ? pixel[2] : 0;
  for (i32 channel = 0; channel < job.output_channels; channel++) {
    const i32* row = job.matrix + 4 * channel;
    i32 value = (row[0] * a + row[1] * b + row[2] * c + row[3] + 0x8000) >> 16;
    at<u8>(job.output)[index * job.output_channels + channel] = u8(clamp(value, 0, 255));
  }
}

}  // namespace stoker
