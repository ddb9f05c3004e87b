// Rectangles pasted on a filled canvas, later ones on top. Horizontal measures are in elements, not pixels.
#pragma once
#include "_data/convert.h"

namespace stoker {

struct PasteRegion {
  Address source;  // of the region's first element
  i64 pitch;
  i64 top, left, height, width;  // on the canvas, and inside it
};

struct PasteJob {
  i64 count;
  Address output, regions;
  Address fill;  // a pixel of the output's type; null for zeros. The GPU needs it repeated for kLongestRun more
  i64 width;
  i32 region_count, channels;
  i32 source_type, output_type;
};

STOKER_SHARED void compute_element(const PasteJob& job, i64 index) {
  i64 y = job.count >> 32 ? index / job.width : u32(index) / u32(job.width), x = index - y * job.width;
  Address from = job.fill;
  i64 offset = from ? u32(x) % u32(job.channels) : 0;
  i32 type = job.output_type;
  for (i32 i = job.region_count - 1; i >= 0; i--) {
    const PasteRegion& region = at<const PasteRegion>(job.regions)[i];
    if (u64(y - region.top) < u64(region.height) && u64(x - region.left) < u64(region.width)) {
      from = region.source, offset = (y - region.top) * region.pitch + x - region.left, type = job.source_type;
      break;
    }
  }
  if (!from) return store(job.output, job.output_type, index, 0);
  with_type(type, [&](auto tag) { store(job.output, job.output_type, index, at<const decltype(tag)>(from)[offset]); });
}

}  // namespace stoker
