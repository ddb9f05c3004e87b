// Decodes a region of a JPEG file on the CPU. Its pixels are those of the same region of a whole decode.
#pragma once
#include "_operators/image/jpeg/jobs.h"

namespace stoker {

struct Pixels {
  const u8* data;
  i64 pitch;
};

bool has_libjpeg();

// The result lives until the thread's next call. On failure it is null, and the job says why.
Pixels decode_region(DecodeJob& job, const JpegHeader& header);

// The region of the stored image, not yet upright, through libjpeg-turbo.
Pixels decode_with_libjpeg(DecodeJob& job, const JpegHeader& header, Region stored);

}  // namespace stoker
