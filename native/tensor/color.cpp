#include "tensor/color.h"

#include "instruction_set.h"

namespace stoker {
namespace {

// With the channels known at compile time, the loop becomes vector code.
template <i32 kFrom, i32 kTo>
void convert_pixels(const ColorJob& shared, i64 begin, i64 end) {
  vectorized([&] {
    const ColorJob job = shared;
    const u8* from = at<const u8>(job.source) + begin * kFrom;
    u8* to = at<u8>(job.output) + begin * kTo;
    const i64 count = end - begin;
#pragma GCC ivdep
    for (i64 i = 0; i < count; i++) {
      i32 terms[3] = {};
      for (i32 channel = 0; channel < kFrom; channel++) terms[channel] = from[i * kFrom + channel];
      for (i32 channel = 0; channel < kTo; channel++) {
        const i32 k = 4 * channel;
        const i32 sum = job.matrix[k] * terms[0] + job.matrix[k + 1] * terms[1] + job.matrix[k + 2] * terms[2];
        to[i * kTo + channel] = u8(clamp((sum + job.matrix[k + 3] + 0x8000) >> 16, 0, 255));
      }
    }
  });
}

}  // namespace

void compute_range(const ColorJob& job, i64 begin, i64 end) {
  if (job.output_type == kU8 && job.source_channels == 3)
    return job.output_channels == 3 ? convert_pixels<3, 3>(job, begin, end) : convert_pixels<3, 1>(job, begin, end);
  if (job.output_type == kU8 && job.output_channels == 3) return convert_pixels<1, 3>(job, begin, end);
  compute_range<ColorJob>(job, begin, end);
}

}  // namespace stoker
