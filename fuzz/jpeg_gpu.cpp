// The CUDA decoder's real kernels and their planner, on the tests' emulator.
#include "../tests/support/emulator/driver.cpp"
// clang-format off: the kernels need the emulator's definitions
#include "_operators/image/jpeg/index.cu"
#include "_operators/image/jpeg/reconstruct.cu"
#include "_operators/image/jpeg/unstuff.cu"
#include "_operators/image/jpeg/upsample.cu"
// clang-format on
#include "_operators/image/jpeg/device_decoder.h"
#include "jpeg_case.h"

namespace {

std::vector<Block> pieces;

// The planner lays a job's buffers side by side, where an overrun would hide in the next. Each gets its own here.
void spread_out(DeviceJpeg& job) {
  auto move = [](Address& buffer, i64 bytes) { buffer = pieces.emplace_back(bytes).address(); };
  move(job.links, job.tables - job.links);
  move(job.tables, job.tile_counts - job.tables);
  move(job.tile_counts, job.stream - job.tile_counts);
  move(job.stream, job.slice_dc - job.stream);
  move(job.slice_dc, job.entries - job.slice_dc);
  move(job.entries, job.layout.needed_blocks * sizeof(BlockEntry));
  for (i32 c = 0; c < job.layout.planes; c++) {
    Plane& plane = job.layout.plane[c];
    move(plane.samples, i64(plane.blocks_down) * plane.blocks_across * 64);
  }
}

int launch(decltype(kernel) function, u32 blocks, u32, u32, u32 threads, u32, u32, u32, void*, uint64_t** arguments) {
  if (pieces.empty()) spread_out(*at<DeviceJpeg>(*arguments[0]));
  return cuLaunchKernel(function, blocks, 1, 1, threads, 1, 1, 0, nullptr, arguments);
}

}  // namespace

// The regions are chosen by the input, and not by a resampling.
void ImageFiles::choose_region(i64, RenderJob&) {}

FUZZ_TARGET(data, size) {
  const JpegCase input(data, size);
  if (!input.is_usable() || input.header.route != kDeviceJpeg) return;
  ImageFiles batch{{{input.header, input.job(), 0, 0, input.format == kGray ? 1 : 3}}};
  ImageJobs images{{{}}};
  DeviceDecoder decoder(batch, images, nullptr, 0, 1);

  // Device memory is read in aligned runs of 16 bytes, and a file may start anywhere in one.
  const i64 shift = data[4] / 16;
  Block file(ceil_div<i64>(shift + input.size, 16) * 16);
  memcpy(file.data() + shift, input.file, input.size);
  Block pinned(decoder.memory().pinned_bytes), device(decoder.memory().device_bytes);
  const Address pass = Address(succeed);
  const CudaStream stream(
      {pass, pass, pass, Address(cuMemcpyAsync), Address(cuMemsetD8Async), pass, pass, pass, Address(launch)}, 0, 0, 0);
  decoder.run({nullptr, 0}, stream,
              {Address(jpeg_tables), Address(jpeg_measure), Address(jpeg_unstuff), Address(jpeg_index),
               Address(jpeg_blocks), Address(jpeg_color)},
              {file.address() + shift}, pinned.address(), device.address());
  pieces.clear();
  if (decoder.redone()) return;

  DecodeJob job = batch.files[0].decode;
  const Pixels theirs = decode_region(job, input.header);
  input.require_same(at<u8>(job.output), job.pitch, theirs.data, theirs.pitch, job.region);
}
