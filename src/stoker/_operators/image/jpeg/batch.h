// A batch of image files. JPEG is decoded here; Python decodes the others, and supplies their pixels.
#pragma once
#include "_operators/image/jpeg/host_decoder.h"
#include "_operators/image/render_steps.h"

namespace stoker {

struct ImageFile {
  JpegHeader header;
  DecodeJob decode;
  i32 height, width, channels;  // of the upright image
  Address supplied;
  Address supplied_on_gpu;  // the whole image, with rows `decode.pitch` apart

  bool is_wanted() const { return decode.region.height > 0; }
  // The chosen region, decoded on this thread unless it was supplied.
  Pixels region_pixels() {
    if (!supplied) return decode_region(decode, header);
    return {at<u8>(supplied) + (i64(decode.region.top) * width + decode.region.left) * channels, i64(width) * channels};
  }
};

struct DecodeOptions {
  i32 format;  // a PixelFormat, or -1 to keep each file's channels
  bool adjusts_orientation, allows_truncated;
  i64 max_pixels, max_scans;  // files past these are left to Python, which explains
};

struct ImageFiles {
  std::vector<ImageFile> files;
  DecodeOptions options;

  // Each file's address and size must be set.
  void read_headers();
  // The same, from a batch of the same files whose options left no more of them to Python.
  void copy_headers(const ImageFiles& other);
  // Chooses the region of a file that its job reads, and makes that the job's source.
  void choose_region(i64 index, RenderJob& job);
};

// Each image is rendered as soon as it is decoded, while it is still in the cache.
Step decode_and_render(ImageFiles& batch, ImageJobs& images);

}  // namespace stoker
