#include "jpeg/device_plan.h"

#include "jpeg/host_decoder.h"
#include "jpeg/scan_layout.h"

namespace stoker {
namespace {

class Allocator {
 public:
  explicit Allocator(Address start) : next_(start) {}
  Address take(i64 bytes) {
    Address taken = next_;
    next_ += ceil_div<i64>(bytes, 16) * 16;
    return taken;
  }

 private:
  Address next_;
};

i32 index_chunks(const JpegHeader& header) {
  return i32(ceil_div<i64>(8 * i64(header.scan_end - header.scan_begin), kChunkSlices * kSliceBits));
}

}  // namespace

JpegScratch plan_device_jpegs(Span<DeviceJpeg> jobs, Span<i32> first_tiles, Span<DecodeJob> wanted,
                              Span<JpegHeader> headers, Span<Address> files, Address scratch) {
  Allocator memory(scratch);
  const Address verdicts = memory.take(jobs.size * sizeof(JpegVerdict));
  for (i64 i = 0; i < jobs.size; i++) {
    jobs[i] = {};
    jobs[i].links = memory.take(index_chunks(headers[i]) * sizeof(ChunkLink));
  }
  const i64 zeroed_bytes = memory.take(0) - scratch;

  for (i32 tiling = 0; tiling < kJpegTilings; tiling++) first_tiles[tiling * (jobs.size + 1)] = 0;
  for (i64 i = 0; i < jobs.size; i++) {
    DeviceJpeg& job = jobs[i];
    const JpegHeader& header = job.header = headers[i];
    job.file = files[i];
    job.output = wanted[i].output;
    job.pitch = wanted[i].pitch;
    job.orientation = wanted[i].orientation;
    job.format = wanted[i].format;
    job.region = stored_region(wanted[i].region, job.orientation, header.height, header.width);
    job.layout = lay_out_scan(header, job.region, job.format);

    const i64 scan_bytes = header.scan_end - header.scan_begin;
    i32 tiles[kJpegTilings] = {};
    tiles[kUnstuffTiles] = i32(ceil_div<i64>((job.file + header.scan_begin) % 16 + scan_bytes, kUnstuffTileBytes));
    tiles[kIndexTiles] = index_chunks(header);
    tiles[kColorTiles] = ceil_div(job.region.height, kColorTileHeight) * ceil_div(job.region.width, kColorTileWidth);
    job.verdict = verdicts + i * sizeof(JpegVerdict);
    job.tables = memory.take(4 * sizeof(HuffmanTable));
    job.tile_counts = memory.take(tiles[kUnstuffTiles] * sizeof(u32));
    job.stream = memory.take(scan_bytes + 4 * kStreamSlackWords + 4);
    job.slice_dc = memory.take(ceil_div<i64>(8 * scan_bytes, kSliceBits) * sizeof(DcSums));
    job.entries = memory.take(job.layout.needed_blocks * sizeof(BlockEntry));
    for (i32 c = 0; c < job.layout.planes; c++) {
      Plane& plane = job.layout.plane[c];
      plane.samples = memory.take(i64(plane.blocks_down) * plane.blocks_across * 64);
      tiles[kBlockTiles] += ceil_div(plane.blocks_down * plane.blocks_across, kBlockThreads);
    }
    for (i32 tiling = 0; tiling < kJpegTilings; tiling++) {
      i32* first = &first_tiles[tiling * (jobs.size + 1) + i];
      first[1] = first[0] + tiles[tiling];
    }
  }
  return {zeroed_bytes, i64(memory.take(0) - scratch)};
}

Step decode_jpegs(Span<DecodeJob> jobs, Span<JpegHeader> headers) {
  return {[=](const StepContext& context) {
    context.parallel_for(jobs.size, 1, [&](i64 i) { decode_region_into(jobs[i], headers[i], at<u8>(jobs[i].output)); });
  }};
}

Step redo_doubted_jpegs(Span<DecodeJob> jobs, Span<JpegHeader> headers, Span<JpegVerdict> verdicts,
                        const CudaStream& stream) {
  return {[=, &stream](const StepContext& context) {
    stream.synchronize();
    std::vector<i64> doubted;
    for (i64 i = 0; i < jobs.size; i++) {
      if (!verdicts[i].complete || verdicts[i].damaged) doubted.push_back(i);
    }
    context.parallel_for(doubted.size(), 1, [&](i64 i) {
      DecodeJob& job = jobs[doubted[i]];
      std::vector<u8> pixels(job.pitch * job.region.height);
      decode_region_into(job, headers[doubted[i]], pixels.data());
      stream.copy(job.output, Address(pixels.data()), pixels.size());  // pageable memory is read before this returns
    });
  }};
}

}  // namespace stoker
