#include "_device/packs.cuh"
#include "_operators/color/adjust.h"

using namespace stoker;

template <i32 kGroup, i32 kCount>
STOKER_SHARED Pack<float, kCount> adjusted(const Adjustment& step, const Pack<float, kCount>& values) {
  if constexpr (kGroup == 3) {
    if (step.mixes) {
      return pack_of(Width<kCount>{}, [&](i32 i) {
        const i32 red = i / 3 * 3;
        return mix(step.matrix + i % 3 * 3, step.offset, values[red], values[red + 1], values[red + 2]);
      });
    }
  }
  return pack_of(Width<kCount>{}, [&](i32 i) { return values[i] * step.gain + step.offset; });
}

// For chains of bytes and floats.
template <i32 kGroup, i32 kGroupsAtOnce>
STOKER_SHARED void adjust_packs(const AdjustJob& job, Team<i64> team, i32 output_type) {
  const i32 size = kGroup * (output_type == kU8 ? 1 : 4);
  for_each_pack<kGroupsAtOnce>(team, job.count, job.output, size, [&](auto groups, i64 first_group) {
    constexpr Width<decltype(groups)::kValue * kGroup> width;
    const i64 first = first_group * kGroup;
    Pack<float, decltype(width)::kValue> values;
    if (job.source_type == kU8) {
      const auto levels = load_pack(width, at<const u8>(job.source) + first);
      values = pack_of(width, [&](i32 i) { return float(levels[i]); });
    } else {
      values = load_pack(width, at<const float>(job.source) + first);
    }
    for (const Adjustment *step = job.steps, *last = step + job.step_count - 1;; step++) {
      values = adjusted<kGroup>(*step, values);
      if (step == last) break;
      if (step->type == kU8) values = pack_of(width, [&](i32 i) { return float(nearest_level(values[i])); });
    }
    if (output_type == kF32) return store_pack(at<float>(job.output) + first, values);
    store_pack(at<u8>(job.output) + first, pack_of(width, [&](i32 i) { return u8(nearest_level(values[i])); }));
  });
}

STOKER_SHARED void compute_job(const AdjustJob& job, Team<i64> team) {
  bool is_common = job.source_type == kU8 || job.source_type == kF32;
  for (i32 i = 0; i < job.step_count; i++) is_common &= job.steps[i].type == kU8 || job.steps[i].type == kF32;
  const i32 output_type = job.steps[job.step_count - 1].type;
  if (is_common && job.group == 3) return adjust_packs<3, 4>(job, team, output_type);
  if (is_common && output_type == kU8) return adjust_packs<1, 16>(job, team, kU8);
  if (is_common) return adjust_packs<1, 4>(job, team, kF32);
  for (i64 index = team.number; index < job.count; index += team.size) compute_element(job, index);
}

STOKER_TEAM_KERNEL(adjust, 6, AdjustJob)
