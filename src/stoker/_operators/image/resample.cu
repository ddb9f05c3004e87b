#include "_device/packs.cuh"
#include "_operators/image/resample.h"

using namespace stoker;

constexpr i32 kLines = 8;

// Weights cost more than sums, so a thread finds them once for several lines along the axis: in slabs that follow each
// other, or if there are few slabs, in parts of one.
STOKER_SHARED void compute_job(const ResampleJob& job, Team<i64> team) {
  const i64 inner = job.inner, slab = job.axis.count * inner, source_slab = job.axis.size * inner;
  const i64 slabs = divide(job.count, slab);
  const bool by_slabs = slabs >= 4 * kLines || slabs >= inner;
  const i64 part = by_slabs ? inner : ceil_div<i64>(inner, kLines);
  const i64 items = (by_slabs ? ceil_div<i64>(slabs, kLines) : slabs) * job.axis.count * part;
  const Taps taps(job.axis);
  for (i64 item = team.number; item < items; item += team.size) {
    const i64 row = divide(item, part), column = item - row * part, group = divide(row, job.axis.count);
    const i64 place = row - group * job.axis.count, outer = by_slabs ? group * kLines : group;
    const auto exists = [&](i32 i) { return by_slabs ? outer + i < slabs : column + i * part < inner; };
    const auto lines =
        pack_of(Width<kLines>{}, [&](i32 i) { return exists(i) ? i * (by_slabs ? source_slab : part) : 0; });
    const double centre = taps.centre(i32(place));
    float sums[kLines] = {}, total = 0;
    with_type(job.source_type, [&](auto tag) {
      const auto* source = at<const decltype(tag)>(job.source) + outer * source_slab + column;
#pragma unroll 1
      for (i32 tap = 0, left = taps.leftmost(centre); tap < taps.reach(); tap++) {
        const float weight = taps.weight(centre, left + tap);
        if (weight == 0) continue;  // a NaN or an infinity must not spread through it
        total += weight;
        const auto* from = source + clamp(left + tap, 0, job.axis.size - 1) * inner;
        STOKER_UNROLL
        for (i32 i = 0; i < kLines; i++) sums[i] += weight * convert<float>(from[lines[i]]);
      }
    });
    const auto results = pack_of(Width<kLines>{}, [&](i32 i) { return sums[i] / total; });
    with_type(job.output_type, [&](auto tag) {
      auto* to = at<decltype(tag)>(job.output) + outer * slab + place * inner + column;
      STOKER_UNROLL
      for (i32 i = 0; i < kLines; i++, to += by_slabs ? slab : part) {
        if (exists(i)) *to = convert<decltype(tag)>(results[i]);
      }
    });
  }
}

STOKER_TEAM_KERNEL(resample, 4, ResampleJob)
