// A WAV header, and the conversion of all the samples that it promises. The first byte chooses the output.
#include "input.h"
#include "unbound.h"
// clang-format off: after unbound.h
#include "_operators/audio/wav.cpp"
#include "rows.cpp"
// clang-format on

using namespace stoker;

FUZZ_TARGET(data, size) {
  if (!size) return;
  const Block file(data + 1, size - 1);
  PcmJob job{};
  if (!read_header(job, file.data(), size - 1)) return;
  constexpr i32 kOutputs[] = {kI16, kI32, kF32};
  job.downmixes = data[0] % 2, job.output_type = kOutputs[data[0] % 3];
  job.count = job.frames * (job.downmixes ? 1 : job.channels);
  const Block output(job.count * (job.output_type == kI16 ? 2 : 4));
  job.output = output.address();
  compute_range(job, 0, job.count);
}
