// Noise that is added to data. One Philox draw serves a group of four values. The logarithm, exponential and sine are
// series of our own, because the libraries' differ between devices in their last bits.
#pragma once
#include "_data/convert.h"
#include "_operators/random/philox.h"

namespace stoker::noise {

enum Kind : i32 { kGaussian, kSaltAndPepper, kShot };
constexpr i64 kGroup = 4;

struct NoiseJob {
  i64 count;  // groups
  i64 sites;  // what each draw decides: values, or whole pixels
  Address source, output;
  u64 key, position;
  i64 channels, channel_step;  // of a site, which is one of `channel_step` neighbours in each channel
  float mean, deviation, factor, salt_chance, chance;
  double salt, pepper;
  i32 kind, type;
};

STOKER_SHARED void draw_group(u64 key, u64 position, u64 draw, u32* words) {
  const RandomBits bits = philox(key, position, draw);
  words[0] = u32(bits.first), words[1] = u32(bits.first >> 32);
  words[2] = u32(bits.second), words[3] = u32(bits.second >> 32);
}

// Of 2**exponent * mantissa, with a mantissa between the roots of a half and of two.
template <i32 kTerms, class Real>
STOKER_SHARED Real log_series(Real mantissa, i32 exponent) {
  const Real ratio = (mantissa - 1) / (mantissa + 1), square = ratio * ratio;
  Real sum = 0;
  STOKER_UNROLL
  for (i32 term = kTerms - 1; term >= 0; term--) sum = sum * square + Real(2.0 / (2 * term + 1));
  return sum * ratio + Real(exponent) * Real(0.6931471805599453);
}

STOKER_SHARED float logarithm(float value) {
  const i32 bits = bit_cast<i32>(value), exponent = (bits - 0x3f3504f3) >> 23;
  return log_series<5>(bit_cast<float>(bits - exponent * (1 << 23)), exponent);
}

STOKER_SHARED double logarithm(double value) {
  const i64 bits = bit_cast<i64>(value), exponent = (bits - 0x3fe6a09e667f3bcd) >> 52;
  return log_series<10>(bit_cast<double>(bits - exponent * (1ll << 52)), i32(exponent));
}

// Box and Muller's method. The angle covers half a turn, and one more bit picks the half.
STOKER_SHARED void normal_pair(float mean, float deviation, const u32* words, float* values) {
  const float radius = deviation * sqrtf(-2 * logarithm((float(i32(words[0] >> 1)) + 0.5f) * 0x1p-31f));
  const float angle = float(i32(words[1])) * (3.14159265f * 0x1p-32f), square = angle * angle;
  float sine = 1, cosine = 1;
  STOKER_UNROLL
  for (i32 power = 10; power > 0; power -= 2) {
    sine = 1 - sine * square * (1.f / float(power * (power + 1)));
    cosine = 1 - cosine * square * (1.f / float(power * (power - 1)));
  }
  values[0] = mean + radius * sine * angle;
  values[1] = mean + radius * (words[0] & 1 ? -cosine : cosine);
}

// Such types are summed in double.
STOKER_SHARED bool outgrows_float(i32 type) { return type != kF32 && type_size(type) >= 4; }

STOKER_SHARED double open_unit(u32 word) { return (word + 0.5) * 0x1p-32; }

// Walks up the distribution until it has passed a uniform draw.
STOKER_SHARED double small_poisson(double mean, u32 word) {
  double chance = 1, left = open_unit(word);
  STOKER_UNROLL
  for (i32 power = 9; power > 0; power--) chance = 1 - chance * (mean * (1.0 / (128 * power)));
  for (i32 squaring = 0; squaring < 7; squaring++) chance *= chance;  // now exp(-mean)
  i32 events = 0;
  while (left > chance && events < 100) left -= chance, chance *= mean / ++events;
  return events;
}

// Hörmann, "The transformed rejection method for generating Poisson random variables". Has draws of its own.
STOKER_SHARED double large_poisson(const NoiseJob& job, double mean, i64 site) {
  const double b = 0.931 + 2.53 * sqrt(mean), a = 0.02483 * b - 0.059;
  for (u64 attempt = 1; attempt < 64; attempt++) {
    u32 words[kGroup];
    draw_group(job.key, job.position, attempt << 56 | u64(site), words);
    const double u = open_unit(words[0]) - 0.5, v = open_unit(words[1]), margin = 0.5 - fabs(u);
    const double events = floor((2 * a / margin + b) * u + mean + 0.43);
    if (margin >= 0.07 && v <= 0.9277 - 3.6224 / (b - 2)) return events;
    if (events < 0 || (margin < 0.013 && v > margin)) continue;
    const double n = events + 1, height = v * (1.1239 + 1.1328 / (b - 3.4)) / (a / (margin * margin) + b);
    const double log_factorial = (n - 0.5) * logarithm(n) - n + 0.9189385332046728 + (1 - 1 / (30 * n * n)) / (12 * n);
    if (logarithm(height) <= events * logarithm(mean) - mean - log_factorial) return events;
  }
  return floor(mean);
}

STOKER_SHARED double with_shot_noise(const NoiseJob& job, double value, u32 word, i64 site) {
  const double mean = value / job.factor;
  if (mean <= 0) return 0;
  if (!(mean < 1e12)) return value;  // the noise would be under a millionth
  return job.factor * (mean < 24 ? small_poisson(mean, word) : large_poisson(job, mean, site));
}

STOKER_SHARED float uniform(u32 word) { return float(i32(word >> 8)) * 0x1p-24f; }

STOKER_SHARED i64 first_of_site(const NoiseJob& job, i64 site) {
  if (job.channel_step == 1) return site * job.channels;
  return site + site / job.channel_step * job.channel_step * (job.channels - 1);
}

STOKER_SHARED void copy_value(const NoiseJob& job, i64 index) {
  with_type(job.type, [&](auto tag) { at<decltype(tag)>(job.output)[index] = at<decltype(tag)>(job.source)[index]; });
}

STOKER_SHARED void compute_element(const NoiseJob& job, i64 group) {
  u32 words[kGroup];
  float normals[kGroup] = {};
  draw_group(job.key, job.position, group, words);
  for (i32 i = 0; job.kind == kGaussian && i < kGroup; i += 2)
    normal_pair(job.mean, job.deviation, words + i, normals + i);
  for (i64 site = group * kGroup; site < lesser((group + 1) * kGroup, job.sites); site++) {
    const u32 word = words[site % kGroup];
    for (i64 c = 0, index = first_of_site(job, site); c < job.channels; c++, index += job.channel_step) {
      if (job.kind == kSaltAndPepper ? uniform(word) >= job.chance : job.kind == kShot && job.factor == 0) {
        copy_value(job, index);
        continue;
      }
      double value = 0;
      with_type(job.type, [&](auto tag) { value = convert<double>(at<const decltype(tag)>(job.source)[index]); });
      if (job.kind == kGaussian) {
        const float normal = normals[site % kGroup];
        value = outgrows_float(job.type) ? value + normal : float(value) + normal;
      } else if (job.kind == kShot) {
        value = with_shot_noise(job, value, word, site);
      } else {
        value = uniform(word) < job.salt_chance ? job.salt : job.pepper;
      }
      store(job.output, job.type, index, value);
    }
  }
}

}  // namespace stoker::noise
