// Tone curves: a table of 256 levels for each channel of a uint8 image, which may depend on the image's histograms.
#pragma once
#include "_operators/color/adjust.h"

namespace stoker {

// Curve in tone.py. Those from kContrast on need histograms.
enum Curve : i32 { kNoCurve, kBrightness, kPosterize, kSolarize, kSolarizeAdd, kContrast, kAutoContrast, kEqualize };

constexpr i32 kLevels = 256;

struct ToneJob {
  i64 count;  // pixels, fewer than 2**31
  Address source, output;
  Address workspace;  // on the GPU: every channel's histogram, zeroed, and then every channel's table
  i32 channels, curve;
  float amount;
};

STOKER_SHARED bool needs_histograms(const ToneJob& job) { return job.curve >= kContrast; }

STOKER_SHARED u8* tables_of(const ToneJob& job) { return at<u8>(job.workspace) + job.channels * kLevels * sizeof(u32); }

STOKER_SHARED float mean_level(const u32* histogram, i64 pixels) {
  u64 sum = 0;
  for (i32 level = 0; level < kLevels; level++) sum += u64(histogram[level]) * level;
  return float(double(sum) / double(pixels));
}

STOKER_SHARED float mean_luma(const ToneJob& job, const u32* histograms) {
  float first = mean_level(histograms, job.count);
  if (job.channels != 3) return first;
  return 0.299f * first + 0.587f * mean_level(histograms + kLevels, job.count) +
         0.114f * mean_level(histograms + 2 * kLevels, job.count);
}

// Spreads the levels in use over the whole range: evenly, or by how many pixels have each.
STOKER_SHARED void make_spreading_table(const ToneJob& job, const u32* histogram, u8* table) {
  i32 lowest = 0, highest = kLevels - 1;
  while (lowest < highest && !histogram[lowest]) lowest++;
  while (lowest < highest && !histogram[highest]) highest--;
  if (lowest == highest) {
    for (i32 level = 0; level < kLevels; level++) table[level] = u8(level);
  } else if (job.curve == kAutoContrast) {
    float scale = 255.f / float(highest - lowest);
    for (i32 level = 0; level < kLevels; level++) table[level] = u8(nearest_level(float(level - lowest) * scale));
  } else {
    float scale = 255.f / float(job.count - histogram[lowest]);
    u32 above_lowest = 0;
    for (i32 level = 0; level < kLevels; level++) {
      if (level > lowest) above_lowest += histogram[level];
      table[level] = u8(nearest_level(rintf(float(above_lowest) * scale)));
    }
  }
}

// The job must have pixels.
STOKER_SHARED void make_table(const ToneJob& job, const u32* histograms, i32 channel, u8* table) {
  if (job.curve > kContrast) return make_spreading_table(job, histograms + channel * kLevels, table);
  const i32 curve = job.curve;
  const float amount = job.amount, center = curve == kContrast ? mean_luma(job, histograms) : 0.f;
  for (i32 level = 0; level < kLevels; level++) {
    i32 result;
    if (curve == kPosterize) {
      result = level & nearest_level(amount);
    } else if (curve == kSolarize) {
      result = float(level) < amount ? level : 255 - level;
    } else if (curve == kSolarizeAdd) {
      result = level < 128 ? nearest_level(float(level) + amount) : level;
    } else {
      result = nearest_level(float(level) * amount + (center - amount * center));
    }
    table[level] = u8(result);
  }
}

// Once the tables are in the workspace.
STOKER_SHARED void compute_element(const ToneJob& job, i64 pixel) {
  const u8* tables = tables_of(job);
  for (i32 channel = 0; channel < job.channels; channel++) {
    i64 place = pixel * job.channels + channel;
    at<u8>(job.output)[place] = tables[channel * kLevels + at<const u8>(job.source)[place]];
  }
}

}  // namespace stoker
