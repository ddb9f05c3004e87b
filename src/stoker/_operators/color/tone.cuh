// The launches of a tone curve. They serve any job that is, or has, a ToneJob, and take a thread for each level.
#pragma once
#include "_device/packs.cuh"
#include "_operators/color/tone.h"

namespace stoker {

constexpr i32 kChannelsAtOnce = 4;

// Calls `work(width, first, channel_of)` on packs of the job's bytes that are aligned at `address`.
template <class Work>
STOKER_SHARED void for_each_level(const ToneJob& job, Team<i64> team, Address address, Work work) {
  const i32 channels = job.channels;
  for_each_pack<16>(team, job.count * channels, address, 1, [&](auto width, i64 first) {
    i32 channel = i32(first - divide(first, channels) * channels) - 1;
    work(width, first, pack_of(width, [&](i32) { return channel = channel + 1 == channels ? 0 : channel + 1; }));
  });
}

STOKER_SHARED void count_levels(const ToneJob& job, Team<i64> team) {
  __shared__ u32 counts[kChannelsAtOnce * kLevels];
  if (!needs_histograms(job)) return;
  const auto count_into = [&](u32* histograms) {
    for_each_level(job, team, job.source, [&](auto width, i64 first, auto channels) {
      const auto levels = load_pack(width, at<const u8>(job.source) + first);
      STOKER_UNROLL
      for (i32 i = 0; i < width.kValue; i++) atomicAdd(histograms + channels[i] * kLevels + levels[i], 1u);
    });
  };
  if (job.channels > kChannelsAtOnce) return count_into(at<u32>(job.workspace));
  for (i32 i = threadIdx.x; i < job.channels * kLevels; i += kLevels) counts[i] = 0;
  __syncthreads();
  count_into(counts);
  __syncthreads();
  for (i32 i = threadIdx.x; i < job.channels * kLevels; i += kLevels) {
    if (counts[i]) atomicAdd(at<u32>(job.workspace) + i, counts[i]);
  }
}

// Takes a block for each job. A thread makes a channel's table, in shared memory since it goes level by level.
STOKER_SHARED void make_tables(const ToneJob job) {
  __shared__ u32 histograms[kChannelsAtOnce * kLevels], tables[kChannelsAtOnce * kLevels / 4];
  if (!job.count || job.curve == kNoCurve) return;
  for (i32 first = 0; first < job.channels; first += kChannelsAtOnce) {
    const i32 channels = lesser(kChannelsAtOnce, job.channels - first), channel = threadIdx.x;
    block_copy(histograms, at<const u32>(job.workspace) + first * kLevels, channels * kLevels);
    __syncthreads();
    // Contrast turns about the first channels' mean, whichever channel it is for.
    const u32* known = first && job.curve == kContrast ? at<const u32>(job.workspace) : nullptr;
    u8* table = reinterpret_cast<u8*>(tables) + channel * kLevels;
    if (channel < channels) known ? make_table(job, known, 0, table) : make_table(job, histograms, channel, table);
    __syncthreads();
    block_copy(reinterpret_cast<u32*>(tables_of(job) + first * kLevels), tables, channels * kLevels / 4);
  }
}

STOKER_SHARED void apply_tables(const ToneJob& job, Team<i64> team) {
  const u8* tables = tables_of(job);
  for_each_level(job, team, job.output, [&](auto width, i64 first, auto channels) {
    const auto levels = load_pack(width, at<const u8>(job.source) + first);
    const auto find = [&](i32 i) { return __ldg(tables + u32(channels[i] * kLevels + levels[i])); };
    store_pack(at<u8>(job.output) + first, pack_of(width, find));
  });
}

}  // namespace stoker
