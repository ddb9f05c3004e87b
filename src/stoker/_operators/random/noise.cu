#include "_operators/random/noise.h"
#include "_operators/tensor/floats.cuh"

using namespace stoker;
using namespace stoker::noise;

// `small_poisson` in floats, or -1 where the draw is so near a step that their rounding might change the answer.
STOKER_SHARED i32 quick_poisson(float mean, u32 word) {
  constexpr float kDoubt = 2e-5f;
  constexpr i32 kMostEvents = 48;
  float chance = expf(-mean), left = float(word) * 0x1p-32f, events = 0, nearest = 1;
  STOKER_UNROLL
  for (i32 next = 1; next <= kMostEvents; next++) {
    left -= chance, chance *= mean * (1.f / next);
    events += left > 0, nearest = fminf(nearest, fabsf(left));
    if (next % 4 == 0 && left < 0) return nearest > kDoubt ? i32(events) : -1;
  }
  return -1;
}

STOKER_SHARED double quick_shot_noise(const NoiseJob& job, float value, u32 word, i64 site) {
  const float mean = value / job.factor;
  const i32 events = mean > 0 && mean < 23.999f ? quick_poisson(mean, word) : -1;
  return events < 0 ? with_shot_noise(job, value, word, site) : job.factor * double(events);
}

STOKER_SHARED void add_to_group(const NoiseJob& job, i64 group) {
  const i64 first = group * kGroup;
  auto values = load_floats(Width<kGroup>{}, job.source, job.type, first);
  u32 words[kGroup];
  draw_group(job.key, job.position, group, words);
  if (job.kind == kShot) {
#pragma unroll 1
    for (i32 i = 0; i < kGroup; i++) {
      store(job.output, job.type, first + i, quick_shot_noise(job, values[0], words[0], first + i));
      STOKER_UNROLL
      for (i32 next = 1; next < kGroup; next++) values[next - 1] = values[next], words[next - 1] = words[next];
    }
    return;
  }
  float normals[kGroup];
  normal_pair(job.mean, job.deviation, words, normals);
  normal_pair(job.mean, job.deviation, words + 2, normals + 2);
  store_floats(job.output, job.type, first, pack_of(Width<kGroup>{}, [&](i32 i) { return values[i] + normals[i]; }));
}

STOKER_SHARED void compute_job(const NoiseJob& job, Team<i64> team) {
  const bool is_common = fits_float(job.type) && (job.kind == kGaussian || (job.kind == kShot && job.factor != 0));
  i64 group = team.number;
  for (const i64 whole = is_common ? job.sites / kGroup : 0; group < whole; group += team.size)
    add_to_group(job, group);
  for (; group < job.count; group += team.size) compute_element(job, group);
}

STOKER_TEAM_KERNEL(add_noise, NoiseJob)
