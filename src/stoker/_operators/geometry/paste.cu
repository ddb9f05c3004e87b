#include "_device/packs.cuh"
#include "_operators/geometry/paste.h"

using namespace stoker;

// A warp copies a run at a time: the part of a row that shows one region, or the fill.
STOKER_SHARED void compute_job(const PasteJob& job, Team<i64> team) {
  if (job.source_type != job.output_type || job.width < 64) {
    for (i64 index = team.number; index < job.count; index += team.size) compute_element(job, index);
    return;
  }
  const i32 size = type_size(job.output_type);
  for_each_run(team, job.count, [&](Team<i32> warp, i64 first, i32 most) {
    const i64 y = divide(first, job.width), x = first - y * job.width;
    i64 end = lesser(x + most, job.width);
    Address from = job.fill + (x - divide(x, job.channels) * job.channels) * size;
    for (i32 i = job.region_count - 1; i >= 0; i--) {
      const PasteRegion& region = at<const PasteRegion>(job.regions)[i];
      if (u64(y - region.top) >= u64(region.height) || x >= region.left + region.width) continue;
      end = lesser(end, x < region.left ? region.left : region.left + region.width);
      if (x < region.left) continue;
      from = region.source + ((y - region.top) * region.pitch + x - region.left) * size;
      break;
    }
    copy_bytes(warp, job.output + first * size, from, i32(end - x) * size);
    return i32(end - x);
  });
}

STOKER_TEAM_KERNEL(paste, 6, PasteJob)
