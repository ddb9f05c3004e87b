#include "_operators/random/noise.h"
#include "_operators/tensor/floats.cuh"

using namespace stoker;
using namespace stoker::noise;

// `small_poisson` in floats, or -1 where the draw is so near a step that their rounding might change the answer.
STOKER_SHARED i32 quick_poisson(float mean, u32 word) {
  constexpr float kDoubt = 2e-5f;
  constexpr i32 kMostEvents = 48, kAtOnce = 4;
  float chance = expf(-mean), left[kAtOnce + 1];  // what is left of the draw, before and after each of the last steps
  left[kAtOnce] = float(word) * 0x1p-32f;
  i32 events = 0;
  STOKER_UNROLL
  for (i32 first = 0; first < kMostEvents; first += kAtOnce) {
    left[0] = left[kAtOnce], events = first;
    STOKER_UNROLL
    for (i32 i = 1; i <= kAtOnce; i++) left[i] = left[i - 1] - chance, chance *= mean * (1.f / (first + i));
    if (left[kAtOnce] < 0) break;
  }
  bool is_sure = left[0] > kDoubt && left[kAtOnce] < 0;
  STOKER_UNROLL
  for (i32 i = 1; i <= kAtOnce; i++) events += left[i] > 0, is_sure &= fabsf(left[i]) > kDoubt;
  return is_sure ? events : -1;
}

// Bright values take many times longer, and one would hold up its whole warp. So they wait in a list, and go together.
STOKER_SHARED void add_shot_noise(const NoiseJob& job, Team<i64> team, i64 groups) {
  constexpr u32 kPerTurn = 256 * kGroup, kMostWaiting = 3 * kPerTurn;
  __shared__ i64 waiting[kMostWaiting];
  __shared__ u32 waiting_count;
  const float inverse = 1 / job.factor;
  if (threadIdx.x == 0) waiting_count = 0;
  __syncthreads();
  for (i64 leader = team.number - threadIdx.x; leader < groups; leader += team.size) {
    const i64 group = leader + threadIdx.x, first = group * kGroup;
    u32 words[kGroup], place = 0;
    if (group < groups) {
      const auto values = load_floats(Width<kGroup>{}, job.source, job.type, first);
      draw_group(job.key, job.position, group, words);
      const auto noisy = pack_of(Width<kGroup>{}, [&](i32 i) {
        const float mean = values[i] * inverse;
        const i32 events = mean >= 0 && mean < 23.999f ? quick_poisson(mean, words[i]) : -1;
        if (events < 0) waiting[place = atomicAdd(&waiting_count, 1u)] = first + i;
        return job.factor * double(events);
      });
      store_converted(job.output, job.type, first, noisy);
    }
    if (!__syncthreads_or(place >= kMostWaiting - kPerTurn || leader + team.size >= groups)) continue;
    for (u32 i = threadIdx.x; i < waiting_count; i += blockDim.x) {
      const i64 site = waiting[i];
      draw_group(job.key, job.position, site / kGroup, words);
      const u32 word = site & 2 ? (site & 1 ? words[3] : words[2]) : site & 1 ? words[1] : words[0];
      store(job.output, job.type, site, with_shot_noise(job, load_float(job.source, job.type, site), word, site));
    }
    __syncthreads();
    if (threadIdx.x == 0) waiting_count = 0;
    __syncthreads();
  }
}

STOKER_SHARED void add_gaussian_noise(const NoiseJob& job, Team<i64> team, i64 groups) {
  for (i64 group = team.number; group < groups; group += team.size) {
    const auto values = load_floats(Width<kGroup>{}, job.source, job.type, group * kGroup);
    u32 words[kGroup];
    float normals[kGroup];
    draw_group(job.key, job.position, group, words);
    normal_pair(job.mean, job.deviation, words, normals);
    normal_pair(job.mean, job.deviation, words + 2, normals + 2);
    const auto noisy = pack_of(Width<kGroup>{}, [&](i32 i) { return values[i] + normals[i]; });
    store_converted(job.output, job.type, group * kGroup, noisy);
  }
}

STOKER_SHARED void compute_job(const NoiseJob& job, Team<i64> team) {
  i64 done = 0;
  if (fits_float(job.type) && job.kind == kGaussian) add_gaussian_noise(job, team, done = job.sites / kGroup);
  if (fits_float(job.type) && job.kind == kShot && job.factor > 1e-30f && job.factor < 1e30f)
    add_shot_noise(job, team, done = job.sites / kGroup);
  for (i64 group = done + team.number; group < job.count; group += team.size) compute_element(job, group);
}

STOKER_TEAM_KERNEL(add_noise, 4, NoiseJob)
