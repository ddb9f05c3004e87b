#include "_operators/image/jpeg/batch.h"

#include "_operators/image/jpeg/header.h"

namespace stoker {
namespace {

void set_header(ImageFile& file, const JpegHeader& parsed, const DecodeOptions& options) {
  JpegHeader& header = file.header = parsed;
  const bool keeps_inks = options.format < 0 && header.components == 4;
  const bool may_be_read_in_part = options.allows_truncated && !header.has_end_marker;
  if (!has_libjpeg() || keeps_inks || may_be_read_in_part || i64(header.height) * header.width > options.max_pixels ||
      header.scans > options.max_scans) {
    header.route = kNotJpeg;
  }
  file.decode.orientation = options.adjusts_orientation ? header.orientation : 1;
  file.decode.allows_truncated = options.allows_truncated;
  file.decode.format = options.format >= 0 ? options.format : header.components == 1 ? kGray : kRgb;
  file.height = swaps_axes(file.decode.orientation) ? header.width : header.height;
  file.width = swaps_axes(file.decode.orientation) ? header.height : header.width;
  file.channels = file.decode.format == kGray ? 1 : 3;
}

}  // namespace

void ImageFiles::read_headers() {
  constexpr size_t kAhead = 4;
  for (size_t i = 0; i < files.size(); i++) {
    // Another core has just written these, so fetching a few files ahead hides most of the cost.
    if (i + kAhead < files.size()) {
      const DecodeJob& later = files[i + kAhead].decode;
      for (i64 line = 0; line < 640; line += 64) __builtin_prefetch(at<u8>(later.file + line));
      __builtin_prefetch(at<u8>(later.file + later.file_size - 1));
    }
    ImageFile& file = files[i];
    set_header(file, parse_jpeg_header(at<const u8>(file.decode.file), file.decode.file_size), options);
  }
}

void ImageFiles::copy_headers(const ImageFiles& other) {
  for (size_t i = 0; i < files.size(); i++) set_header(files[i], other.files.at(i).header, options);
}

void ImageFiles::choose_region(i64 index, RenderJob& job) {
  const Region read = source_region(job);
  files[index].decode.region = {read.top - job.top, read.left - job.left, read.height, read.width};
  job.top = read.top, job.left = read.left;
}

Step decode_and_render(ImageFiles& batch, ImageJobs& images) {
  return {[&](const StepContext& context) {
    context.parallel_for(batch.files.size(), 1, [&](i64 i) {
      RenderJob job = images.jobs[i];
      batch.choose_region(i, job);
      if (!batch.files[i].is_wanted()) return;
      const Pixels pixels = batch.files[i].region_pixels();
      job.source = Address(pixels.data), job.pitch = pixels.pitch;
      if (pixels.data) render(job);
    });
  }};
}

}  // namespace stoker
