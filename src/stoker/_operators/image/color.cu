#include "_device/packs.cuh"
#include "_operators/image/color.h"

using namespace stoker;

template <i32 kFrom, i32 kTo>
STOKER_SHARED void convert_bytes(const ColorJob& job, Team<i64> team) {
  for_each_pack<4>(team, job.count, job.output, kTo, [&](auto pixels, i64 first) {
    constexpr i32 kCount = decltype(pixels)::kValue;
    const auto levels = load_pack(Width<kCount * kFrom>{}, at<const u8>(job.source) + first * kFrom);
    const auto mix = [&](i32 i) {
      const i32* row = job.matrix + i % kTo * 4;
      i32 sum = row[3] + 0x8000;
      STOKER_UNROLL
      for (i32 c = 0; c < kFrom; c++) sum += row[c] * levels[i / kTo * kFrom + c];
      return u8(clamp(sum >> 16, 0, 255));
    };
    store_pack(at<u8>(job.output) + first * kTo, pack_of(Width<kCount * kTo>{}, mix));
  });
}

STOKER_SHARED void compute_job(const ColorJob& job, Team<i64> team) {
  if (job.output_type == kU8 && job.source_channels == 3)
    return job.output_channels == 3 ? convert_bytes<3, 3>(job, team) : convert_bytes<3, 1>(job, team);
  if (job.output_type == kU8 && job.output_channels == 3) return convert_bytes<1, 3>(job, team);
  for (i64 index = team.number; index < job.count; index += team.size) compute_element(job, index);
}

STOKER_TEAM_KERNEL(color, 6, ColorJob)
