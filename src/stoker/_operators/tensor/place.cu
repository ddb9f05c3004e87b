#include "_device/packs.cuh"
#include "_operators/tensor/place.h"

using namespace stoker;

STOKER_SHARED void compute_job(const PlaceJob& job, Team<i64> team) {
  const i64 count = job.count, row = job.row, gap = job.pitch - row, unit = job.unit;
  if (!gap || row == count) return copy_bytes(team, job.output, job.source, count * unit);
  if (row * unit >= 256) {
    return for_each_run(team, count, [&](Team<i32> warp, i64 first, i32 most) {
      const i64 y = divide(first, row), length = lesser<i64>(most, (y + 1) * row - first);
      copy_bytes(warp, job.output + (first + y * gap) * unit, job.source + first * unit, i32(length * unit));
      return i32(length);
    });
  }
  // Short rows: neighbouring threads take neighbouring units, and each loads several before it stores them.
  constexpr i32 kAtOnce = 8;
  const i64 rows_on = divide(team.size, row), y = divide(team.number, row), leap = team.size + rows_on * gap;
  const i32 columns_on = i32(team.size - rows_on * row);
  with_unit(unit, [&](auto tag) {
    const auto* from = at<const decltype(tag)>(job.source) + team.number;
    auto* to = at<decltype(tag)>(job.output) + team.number + y * gap;
    i32 x = i32(team.number - y * row);
    for (i64 left = divide(count - team.number + team.size - 1, team.size); left > 0; left -= kAtOnce) {
      const i32 wanted = i32(lesser<i64>(left, kAtOnce));
      const auto values = pack_of(Width<kAtOnce>{}, [&](i32 i) { return i < wanted ? from[i * team.size] : tag; });
      from += kAtOnce * team.size;
      STOKER_UNROLL
      for (i32 i = 0; i < kAtOnce; i++) {
        if (i < wanted) *to = values[i];
        to += leap, x += columns_on;
        if (x >= i32(row)) x -= i32(row), to += gap;
      }
    }
  });
}

STOKER_TEAM_KERNEL(place, 6, PlaceJob)
