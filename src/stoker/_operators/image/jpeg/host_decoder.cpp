#include "_operators/image/jpeg/host_decoder.h"

#include "_operators/image/jpeg/avx2/stages.h"
#include "instruction_set.h"
#include "scratch.h"

namespace stoker {

Pixels decode_region(DecodeJob& job, const JpegHeader& header) {
  const Region stored = stored_region(job.region, job.orientation, header.height, header.width);
  Pixels pixels{};
#ifdef STOKER_HAS_AVX2
  if (instruction_set >= kAvx2 && header.route == kDeviceJpeg) pixels = decode_with_avx2(job, header, stored);
#endif
  if (!pixels.data) pixels = decode_with_libjpeg(job, header, stored);
  if (!pixels.data || job.orientation == 1) return pixels;

  thread_local Scratch scratch;
  const i32 channels = job.format == kGray ? 1 : 3, orientation = job.orientation;
  const i64 pitch = i64(job.region.width) * channels;
  u8* upright = scratch.reserve(pitch * job.region.height);
  const i64 step = upright_offset(0, 1, stored, orientation, pitch, channels) -
                   upright_offset(0, 0, stored, orientation, pitch, channels);
  constexpr i32 kBand = 64;  // columns at a time, so that a rotation's scattered writes stay in the cache
  for (i32 left = 0; left < stored.width; left += kBand) {
    for (i32 y = 0; y < stored.height; y++) {
      const u8* from = pixels.data + y * pixels.pitch + left * channels;
      u8* to = upright + upright_offset(y, left, stored, orientation, pitch, channels);
      for (i32 x = left; x < lesser(left + kBand, stored.width); x++, from += channels, to += step) {
        channels == 3 ? memcpy(to, from, 3) : memcpy(to, from, 1);
      }
    }
  }
  return {upright, pitch};
}

}  // namespace stoker
