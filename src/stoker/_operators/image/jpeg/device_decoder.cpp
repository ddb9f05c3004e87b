#include "_operators/image/jpeg/device_decoder.h"

#include <algorithm>

#include "_operators/image/jpeg/header.h"
#include "engine/bump_allocator.h"

namespace stoker {
namespace {

i64 sample_bytes(const Plane& plane) { return i64(plane.blocks_down) * plane.blocks_across * 64; }

void decode_on_cpu(ImageFile& file, u8* output) {
  const Pixels pixels = file.region_pixels();
  for (i32 y = 0; pixels.data && y < file.decode.region.height; y++) {
    memcpy(output + y * file.decode.pitch, pixels.data + y * pixels.pitch,
           i64(file.decode.region.width) * file.channels);
  }
}

}  // namespace

DeviceDecoder::DeviceDecoder(ImageFiles& batch) : batch_(batch) {
  for (size_t i = 0; i < batch.files.size(); i++) {
    const JpegHeader& header = batch.files[i].header;
    if (header.route != kDeviceJpeg) continue;
    on_gpu_.push_back(i);
    DeviceJpeg& job = jobs_.emplace_back();
    job.header = header;
    job.layout = lay_out_scan(header, {0, 0, header.height, header.width}, kRgb);
  }
  lay_out(0);
}

DeviceDecoder::DeviceDecoder(ImageFiles& batch, ImageJobs& images, const DeviceDecoder* index, i64 begin, i64 budget)
    : batch_(batch), images_(&images), end_(begin) {
  jobs_.reserve(batch.files.size() - begin);
  while (end_ < i64(batch.files.size()) && budget > 0) budget -= add_file(end_++);
  if (index) {
    const auto place = [&](i64 file) { return std::lower_bound(index->on_gpu_.begin(), index->on_gpu_.end(), file); };
    first_in_index_ = place(begin) - index->on_gpu_.begin();
    if (std::equal(place(begin), place(end_), on_gpu_.begin(), on_gpu_.end())) index_ = index;
  }
  lay_out(0);
}

i64 DeviceDecoder::add_file(i64 index) {
  ImageFile& file = batch_.files[index];
  DecodeJob& decode = file.decode;
  RenderJob& image = images_->jobs[index];
  batch_.choose_region(index, image);
  if (!file.is_wanted()) return 0;
  if (file.supplied_on_gpu) {
    image.source = file.supplied_on_gpu, image.pitch = decode.pitch;
    image.top -= decode.region.top, image.left -= decode.region.left;
    return 0;
  }
  const bool suits_gpu = file.header.route == kDeviceJpeg;
  (suits_gpu ? on_gpu_ : on_cpu_).push_back(index);
  if (suits_gpu && decode.orientation == 1) {
    const i32 extra = decode.region.left % kColorRun;
    decode.region.left -= extra, decode.region.width += extra, image.left -= extra;
  }
  // Whole runs, so that rows start on words and the colour kernel never writes part of one.
  image.pitch = decode.pitch = i64(ceil_div(decode.region.width, kColorRun)) * kColorRun * file.channels;
  const i64 pixel_bytes = decode.pitch * decode.region.height;
  if (!suits_gpu) return pixel_bytes;
  DeviceJpeg& job = jobs_.emplace_back();
  job.header = file.header;
  job.pitch = decode.pitch, job.orientation = decode.orientation, job.format = decode.format;
  job.region = stored_region(decode.region, job.orientation, file.header.height, file.header.width);
  job.layout = lay_out_scan(file.header, job.region, job.format);
  i64 bytes = greater<i64>(pixel_bytes, scan_bytes(job.header) + job.layout.needed_blocks * sizeof(BlockEntry));
  for (const Plane& plane : job.layout.plane) bytes += sample_bytes(plane);
  return bytes;
}

void DeviceDecoder::lay_out(Address device) {
  BumpAllocator memory(device);
  auto take_pixels = [&](BumpAllocator& from, i64 i) {
    DecodeJob& decode = batch_.files[i].decode;
    return images_->jobs[i].source = decode.output = from.take(decode.pitch * decode.region.height);
  };
  memory.take(jobs_.size() * sizeof(DeviceJpeg));
  tiles_at_ = memory.take(kTilings * (jobs_.size() + 1) * sizeof(i32)) - device;
  chunks_ = 0;
  for (const DeviceJpeg& job : jobs_) chunks_ += index_ ? 0 : index_chunks(job.header);
  order_at_ = memory.take(2 * chunks_ * sizeof(i32)) - device;
  staged_at_ = memory.used();
  for (i64 i : on_cpu_) take_pixels(memory, i);
  verdicts_at_ = memory.take(jobs_.size() * sizeof(JpegVerdict)) - device;
  memory_.pinned_bytes = memory.used();
  for (DeviceJpeg& job : jobs_) {
    for (i32 c = 0; images_ && c < job.layout.planes; c++) {
      Plane& plane = job.layout.plane[c];
      plane.samples = memory.take(sample_bytes(plane));
    }
  }

  // The last kernel reads only the planes, so its pixels overwrite what the others used.
  BumpAllocator pixel_memory = memory;
  for (size_t n = 0; n < jobs_.size(); n++) {
    DeviceJpeg& job = jobs_[n];
    if (images_) job.output = take_pixels(pixel_memory, on_gpu_[n]);
    if (index_) {
      const DeviceJpeg& done = index_->jobs_[first_in_index_ + n];
      job.verdict = done.verdict, job.tables = done.tables, job.stream = done.stream, job.slice_dc = done.slice_dc;
      job.entries = done.entries + job.layout.first_needed_block * sizeof(BlockEntry);
      continue;
    }
    const i64 bytes = scan_bytes(job.header);
    job.verdict = device + verdicts_at_ + n * sizeof(JpegVerdict);
    job.links = memory.take(index_chunks(job.header) * sizeof(ChunkLink));
    job.tables = memory.take(kScanTablesBytes);
    job.tile_counts = memory.take((bytes / kUnstuffTileBytes + 2) * sizeof(u32));
    job.stream = memory.take(bytes + 4 * kStreamSlackWords + 4);
    job.slice_dc = memory.take(ceil_div<i64>(8 * bytes, kSliceBits) * sizeof(DcSums));
    job.entries = memory.take(job.layout.needed_blocks * sizeof(BlockEntry));
  }
  memory_.device_bytes = greater(memory.used(), pixel_memory.used());
}

// A job and one of its chunks for each ticket. A chunk waits for the one before it, so the files take turns, and those
// with the most chunks left go first.
void DeviceDecoder::order_chunks(i32* table) const {
  std::vector<std::pair<i32, i32>> files;
  for (const DeviceJpeg& job : jobs_) files.emplace_back(index_chunks(job.header), files.size());
  std::sort(files.rbegin(), files.rend());
  for (i32 left = files[0].first; left > 0; left--) {
    for (size_t n = 0; n < files.size() && files[n].first >= left; n++)
      *table++ = files[n].second, *table++ = files[n].first - left;
  }
}

void DeviceDecoder::launch(const CudaStream& stream, const std::vector<Address>& kernels, Address pinned,
                           Address device) const {
  const u64 count = jobs_.size();
  auto first_tiles = [&](Address block, i32 tiling) { return block + tiles_at_ + tiling * (count + 1) * sizeof(i32); };
  memcpy(at<u8>(pinned), jobs_.data(), count * sizeof(DeviceJpeg));
  i32 totals[kTilings] = {};
  for (u64 n = 0; n < count; n++) {
    const DeviceJpeg& job = jobs_[n];
    for (i32 tiling = 0; tiling < kTilings; tiling++) at<i32>(first_tiles(pinned, tiling))[n] = totals[tiling];
    totals[kUnstuffTiles] +=
        ceil_div<i64>((job.file + job.header.scan_begin) % 16 + scan_bytes(job.header), kUnstuffTileBytes);
    for (const Plane& plane : job.layout.plane)
      totals[kBlockTiles] += ceil_div(plane.blocks_down * plane.blocks_across, kBlockThreads);
    totals[kColorTiles] += ceil_div(color_patches(job.region), kJpegThreads);
  }
  if (!index_) order_chunks(at<i32>(pinned + order_at_));
  stream.copy(device, pinned, staged_at_);
  auto start = [&](i32 kernel, Tiling tiling, u32 threads) {
    stream.launch(kernels.at(kernel), totals[tiling], threads, {device, first_tiles(device, tiling), count});
  };
  if (!index_) {
    stream.launch(kernels.at(0), 4 * count, kJpegThreads, {device, 0, count});
    start(1, kUnstuffTiles, kJpegThreads);
    start(2, kUnstuffTiles, kJpegThreads);
    stream.launch(kernels.at(3), chunks_, kJpegThreads, {device, device + order_at_, count});
  }
  if (!images_) return;
  start(4, kBlockTiles, kBlockThreads);
  // The verdicts are final here, so the host can look at them while the last kernel runs.
  stream.copy(pinned + verdicts_at_, jobs_[0].verdict, count * sizeof(JpegVerdict));
  stream.mark();
  start(5, kColorTiles, kJpegThreads);
}

// The CPU has the last word on whatever the kernels doubted, so that both devices agree on damaged files.
void DeviceDecoder::redo_doubted(const StepContext& context, const CudaStream& stream, const JpegVerdict* verdicts) {
  std::vector<i64> doubted;
  for (size_t n = 0; n < on_gpu_.size(); n++) {
    if (!verdicts[n].is_good()) doubted.push_back(on_gpu_[n]);
  }
  redone_ = doubted.size();
  context.parallel_for(redone_, 1, [&](i64 n) {
    ImageFile& file = batch_.files[doubted[n]];
    std::vector<u8> pixels(file.decode.pitch * file.decode.region.height);
    decode_on_cpu(file, pixels.data());
    // Pageable memory is read before this returns.
    stream.copy(file.decode.output, Address(pixels.data()), pixels.size());
  });
}

void DeviceDecoder::run(const StepContext& context, const CudaStream& stream, const std::vector<Address>& kernels,
                        const std::vector<Address>& files, Address pinned, Address device) {
  lay_out(device);
  for (size_t n = 0; n < jobs_.size(); n++) jobs_[n].file = files.at(on_gpu_[n]);
  if (!jobs_.empty()) launch(stream, kernels, pinned, device);
  context.parallel_for(on_cpu_.size(), 1, [&](i64 n) {
    ImageFile& file = batch_.files[on_cpu_[n]];
    decode_on_cpu(file, at<u8>(pinned + (file.decode.output - device)));
  });
  stream.copy(device + staged_at_, pinned + staged_at_, verdicts_at_ - staged_at_);
  if (jobs_.empty() || !images_) return;
  stream.wait_for_mark();
  redo_doubted(context, stream, at<const JpegVerdict>(pinned + verdicts_at_));
}

}  // namespace stoker
