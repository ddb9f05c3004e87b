// noise.h, on runs of values.
#include "_operators/random/noise.h"

#include "_operators/filters/floats.h"
#include "_operators/random/philox_run.h"
#include "bindings/kernel.h"
#include "instruction_set.h"

namespace stoker {
namespace noise {
namespace {

constexpr i64 kRun = 1024;

void add_normals(float mean, float deviation, const u32* __restrict words, i64 count, float* __restrict values) {
  for (i64 i = 0; i < (count + 1) / 2; i++) {
    float normals[2];
    normal_pair(mean, deviation, words + 2 * i, normals);
    values[2 * i] += normals[0], values[2 * i + 1] += normals[1];
  }
}

void add_gaussian(const NoiseJob& job, const u32* words, i64 first, i64 count) {
  float values[kRun + 1];
  filters::read_floats(job.source, job.type, first, count, values);
  values[count] = 0;
  vectorized([&] { add_normals(job.mean, job.deviation, words, count, values); });
  filters::write_floats(values, job.output, job.type, first, count);
}

template <class T>
void add_shot(const NoiseJob& job, const u32* words, i64 first, i64 count) {
  for (i64 site = first; site < first + count; site++) {
    const double value = convert<double>(at<const T>(job.source)[site]);
    at<T>(job.output)[site] = convert<T>(with_shot_noise(job, value, words[site - first], site));
  }
}

// Takes pixels whose channels are neighbours, or all lie in one set of planes.
template <class T>
void add_salt_and_pepper(const NoiseJob& job, const u32* words, i64 first, i64 count) {
  const T *source = at<const T>(job.source), choices[2] = {convert<T>(job.pepper), convert<T>(job.salt)};
  T* output = at<T>(job.output);
  const i64 planes = job.channel_step == 1 ? 1 : job.channels, size = job.channels / planes;
  for (i64 plane = 0; plane < planes; plane++) {
    const i64 start = plane * job.channel_step + first * size;
    memcpy(output + start, source + start, count * size * sizeof(T));
  }
  i32 hits[kRun], hit_count = 0;
  for (i32 i = 0; i < count; i++) hits[hit_count] = i, hit_count += uniform(words[i]) < job.chance;
  for (i32 hit = 0; hit < hit_count; hit++) {
    const T value = choices[uniform(words[hits[hit]]) < job.salt_chance];
    for (i64 c = 0; c < job.channels; c++) output[(first + hits[hit]) * size + c * job.channel_step] = value;
  }
}

bool suits_runs(const NoiseJob& job) {
  if (job.kind == kGaussian) return !outgrows_float(job.type);
  return job.kind == kShot ? job.factor != 0 : job.channel_step == 1 || job.channel_step == job.sites;
}

}  // namespace

void compute_range(const NoiseJob& shared, i64 begin, i64 end) {
  const NoiseJob job = shared;
  if (!suits_runs(job)) return stoker::compute_range<NoiseJob>(job, begin, end);
  for (i64 group = begin; group < end; group += kRun / kGroup) {
    const i64 groups = lesser(kRun / kGroup, end - group), first = group * kGroup;
    const i64 count = lesser(groups * kGroup, job.sites - first);
    RandomBits bits[kRun / kGroup];
    philox_run(job.key, job.position, group, groups, bits);
    const u32* words = reinterpret_cast<const u32*>(bits);  // in the order of `draw_group`
    with_type(job.type, [&](auto tag) {
      if (job.kind == kGaussian) add_gaussian(job, words, first, count);
      if (job.kind == kShot) add_shot<decltype(tag)>(job, words, first, count);
      if (job.kind == kSaltAndPepper) add_salt_and_pepper<decltype(tag)>(job, words, first, count);
    });
  }
}

}  // namespace noise

STOKER_TABLE(NOISE_JOB, noise::NoiseJob, count, sites, source, output, key, position, channels, channel_step, mean,
             deviation, factor, salt_chance, chance, salt, pepper, kind, type);

STOKER_BINDINGS(module) { bind_elements<noise::NoiseJob>(module, "add_noise"); }

}  // namespace stoker
