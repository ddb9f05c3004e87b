// The AVX2 decoder, and our use of libjpeg-turbo.
#include "_operators/image/jpeg/avx2/stages.h"
#include "instruction_set.h"
#include "jpeg_case.h"

using namespace stoker;

FUZZ_TARGET(data, size) {
  const JpegCase input(data, size);
  if (!input.is_usable()) return;
  DecodeJob job = input.job();
  if (input.header.route != kDeviceJpeg || instruction_set < kAvx2 || job.orientation != 1) {
    REQUIRE(decode_region(job, input.header).data || job.failed);
    return;
  }
#ifdef STOKER_HAS_AVX2
  const Pixels ours = decode_with_avx2(job, input.header, job.region);
  const Pixels theirs = decode_with_libjpeg(job, input.header, job.region);
  if (ours.data) input.require_same(ours.data, ours.pitch, theirs.data, theirs.pitch, job.region);
#endif
}
