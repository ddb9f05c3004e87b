#include "_device/packs.cuh"
#include "_operators/color/lookup.h"

using namespace stoker;

STOKER_SHARED void compute_job(const LookupJob& job, Team<i64> team) {
  with_lookup_types(job, [&](auto key, auto entry) {
    using Entry = decltype(entry);
    constexpr i32 kCount = sizeof key == 1 && sizeof entry == 1 ? 16 : 4;
    for_each_pack<kCount>(team, job.count, job.output, sizeof entry, [&](auto width, i64 first) {
      const auto keys = load_pack(width, at<const decltype(key)>(job.source) + first);
      const auto find = [&](i32 i) { return look_up(at<const Entry>(job.table), job.keys, keys[i]); };
      store_pack(at<Entry>(job.output) + first, pack_of(width, find));
    });
  });
}

STOKER_TEAM_KERNEL(lookup, 6, LookupJob)
