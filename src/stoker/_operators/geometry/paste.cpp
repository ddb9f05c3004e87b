#include "_operators/geometry/paste.h"

#include "bindings/kernel.h"
#include "rows.h"

namespace stoker {

i64 indivisible_elements(const PasteJob& job) { return job.width; }

void compute_range(const PasteJob& job, i64 begin, i64 end) {
  const i64 size = type_size(job.output_type), pixel = job.channels * size;
  const Span<const PasteRegion> regions{at<const PasteRegion>(job.regions), job.region_count};
  std::vector<u8> background(job.fill ? job.width * size : 0);
  if (job.fill) memcpy(background.data(), at<u8>(job.fill), pixel);
  for (i64 done = pixel, all = background.size(); done < all; done *= 2) {
    memcpy(&background[done], &background[0], lesser(done, all - done));
  }
  for (i64 y = begin / job.width; y < end / job.width; y++) {
    Row row = Row{job.output, job.output_type, 1}.from(y * job.width);
    auto crosses = [&](const PasteRegion& region) {
      return u64(y - region.top) < u64(region.height) && region.width > 0;
    };
    auto fill = [&](i64 left, i64 right) {
      u8* to = at<u8>(row.from(left).address);
      job.fill ? memcpy(to, background.data(), (right - left) * size) : memset(to, 0, (right - left) * size);
    };
    // What the widest region covers, with those that adjoin it, needs no filling.
    PasteRegion widest{};
    for (const PasteRegion& region : regions) {
      if (crosses(region) && region.width > widest.width) widest = region;
    }
    i64 left = widest.left, right = left + widest.width;
    for (const PasteRegion& region : regions) {
      if (crosses(region) && region.left <= right && region.left + region.width >= left)
        left = lesser<i64>(left, region.left), right = greater<i64>(right, region.left + region.width);
    }
    if (left > 0) fill(0, left);
    if (right < job.width) fill(right, job.width);
    for (const PasteRegion& region : regions) {
      if (!crosses(region)) continue;
      Row from = Row{region.source, job.source_type, 1}.from((y - region.top) * region.pitch);
      if (job.source_type == job.output_type) {
        memcpy(at<u8>(row.address + region.left * size), at<const u8>(from.address), region.width * size);
      } else {
        convert_row(row.from(region.left), from, region.width);
      }
    }
  }
}

STOKER_TABLE(PASTE_REGION, PasteRegion, source, pitch, top, left, height, width);
STOKER_TABLE(PASTE_JOB, PasteJob, count, output, regions, fill, width, region_count, channels, source_type,
             output_type);

STOKER_BINDINGS(module) { bind_elements<PasteJob>(module, "paste"); }

}  // namespace stoker
