// The host's part in decoding for the GPU: the job table, the launches, and whatever the kernels do not take.
#pragma once
#include "_operators/image/jpeg/batch.h"
#include "_operators/image/jpeg/device_job.h"

namespace stoker {

class DeviceDecoder {
 public:
  // Only unstuffs and indexes, which needs no region, so it can be done before anyone asks for pixels.
  explicit DeviceDecoder(ImageFiles& batch);
  // Takes the files from `begin` on, until they need about `budget` bytes on the device.
  // `index`, if given, has run on the same files, and its memory is still there.
  DeviceDecoder(ImageFiles& batch, ImageJobs& images, const DeviceDecoder* index, i64 begin, i64 budget);

  i64 end() const { return end_; }
  GpuMemory memory() const { return memory_; }
  i64 for_kernels() const { return on_gpu_.size(); }
  i64 for_cpu() const { return on_cpu_.size(); }
  i64 redone() const { return redone_; }

  // Leaves each job's source on the device. `kernels` is in the order of KERNELS in jpeg/__init__.py, and `files` holds
  // every file's address on the device.
  void run(const StepContext& context, const CudaStream& stream, const std::vector<Address>& kernels,
           const std::vector<Address>& files, Address pinned, Address device);

 private:
  enum Tiling { kUnstuffTiles, kBlockTiles, kColorTiles, kTilings };

  // Gives about how many bytes that needs.
  i64 add_file(i64 index);
  // Both blocks start alike: jobs, first tiles, the order of chunks, the pixels that the CPU decodes, verdicts.
  void lay_out(Address device);
  void order_chunks(i32* table) const;
  void launch(const CudaStream& stream, const std::vector<Address>& kernels, Address pinned, Address device) const;
  void redo_doubted(const StepContext& context, const CudaStream& stream, const JpegVerdict* verdicts);

  ImageFiles& batch_;
  ImageJobs* images_ = nullptr;
  const DeviceDecoder* index_ = nullptr;
  i64 end_ = 0, first_in_index_ = 0;
  std::vector<i64> on_gpu_, on_cpu_;
  std::vector<DeviceJpeg> jobs_;
  i64 chunks_ = 0, tiles_at_ = 0, order_at_ = 0, staged_at_ = 0, verdicts_at_ = 0, redone_ = 0;
  GpuMemory memory_{};
};

}  // namespace stoker
