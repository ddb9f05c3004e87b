// The host's part in decoding on the GPU: the job table before the kernels, and the repairs after them.
#pragma once
#include "_operators/image/jpeg/device_job.h"
#include "engine/cuda_stream.h"
#include "engine/step.h"
#include "span.h"

namespace stoker {

enum JpegTiling { kUnstuffTiles, kIndexTiles, kBlockTiles, kColorTiles, kJpegTilings };

struct JpegScratch {
  i64 zeroed_bytes;  // at the start: one verdict for each job, then the chunk links
  i64 bytes;
};

// Fills `jobs`, and `first_tiles` with a row of `jobs.size + 1` for each tiling. `files` are addresses on the device.
// Only the addresses depend on `scratch`, so a first call with zero tells how much to allocate.
JpegScratch plan_device_jpegs(Span<DeviceJpeg> jobs, Span<i32> first_tiles, Span<DecodeJob> wanted,
                              Span<JpegHeader> headers, Span<Address> files, Address scratch);

// Decodes on the CPU, into the jobs' outputs, which are in host memory.
Step decode_jpegs(Span<DecodeJob> jobs, Span<JpegHeader> headers);

// Waits for the kernels, and has the CPU decode whatever they doubted, so that both devices agree on damaged files.
Step redo_doubted_jpegs(Span<DecodeJob> jobs, Span<JpegHeader> headers, Span<JpegVerdict> verdicts,
                        const CudaStream& stream);

}  // namespace stoker
