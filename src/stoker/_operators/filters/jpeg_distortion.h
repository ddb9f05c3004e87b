// What libjpeg-turbo's default encoder (4:2:0) and then its decoder do to an image, without the lossless coding
// between.
#pragma once
#include "_operators/image/jpeg/pixels.h"

namespace stoker::filters {

enum DistortionStage : i32 { kQuantize, kRestore };

struct Distortion {
  i64 count;  // blocks for kQuantize; pixels for kRestore, which on the CPU does both
  Address source, output;
  Address samples;  // the planes of Y, Cb and Cr, in whole units of 16x16 pixels
  Address steps;    // i32: 64 for luma and 64 for chroma, row by row
  i32 height, width;

  STOKER_SHARED i64 units() const { return i64(ceil_div(height, 16)) * ceil_div(width, 16); }

  STOKER_SHARED Plane plane(i32 component) const {
    const i32 zoom = component ? 2 : 1;
    return {samples + (component ? 3 + component : 0) * 64 * units(),
            0,
            0,
            ceil_div(height, 16) * 2 / zoom,
            ceil_div(width, 16) * 2 / zoom,
            ceil_div(height, zoom),
            ceil_div(width, zoom),
            zoom,
            zoom};
  }
};

template <DistortionStage kStage>
struct DistortionJob : Distortion {};

STOKER_SHARED i32 component_of(i32 red, i32 green, i32 blue, i32 component) {
  constexpr i32 kChromaOffset = (128 << 16) + 32767;
  if (component == 0) return (19595 * red + 38470 * green + 7471 * blue + 32768) >> 16;
  if (component == 1) return (32768 * blue - 11059 * red - 21709 * green + kChromaOffset) >> 16;
  return (32768 * red - 27439 * green - 5329 * blue + kChromaOffset) >> 16;
}

// Of four chroma values. Halves round down and up in turn.
STOKER_SHARED i32 average_of(i32 sum, i32 x) { return (sum + 1 + (x & 1)) >> 2; }

// The mirror image of inverse_dct_8. The first pass gains two fraction bits, which the second drops.
template <bool kFirstPass, class Value>
STOKER_SHARED void forward_dct_8(Value* values, i32 step) {
  constexpr i32 kShift = kFirstPass ? 11 : 15, kHalf = 1 << (kShift - 1);
  Value s[4], d[4];
  STOKER_UNROLL
  for (i32 i = 0; i < 4; i++)
    s[i] = values[i * step] + values[(7 - i) * step], d[i] = values[i * step] - values[(7 - i) * step];
  const Value outer = s[0] - s[3], inner = s[1] - s[2], rotation = (outer + inner) * 4433;
  const Value common = (d[0] + d[1] + d[2] + d[3]) * 9633, z03 = (d[0] + d[3]) * 7373, z12 = (d[1] + d[2]) * 20995;
  const Value z13 = common - (d[1] + d[3]) * 16069, z02 = common - (d[0] + d[2]) * 3196;
  const Value scaled[8] = {
      (s[0] + s[3] + s[1] + s[2]) * 8192, d[0] * 12299 - z03 + z02, rotation + outer * 6270,  d[1] * 25172 - z12 + z13,
      (s[0] + s[3] - s[1] - s[2]) * 8192, d[2] * 16819 - z12 + z02, rotation - inner * 15137, d[3] * 2446 - z03 + z13};
  STOKER_UNROLL
  for (i32 i = 0; i < 8; i++) values[i * step] = (scaled[i] + kHalf) >> kShift;
}

// Coefficients come out of the transform eight times too large.
STOKER_SHARED float reciprocal_of(i32 step) { return 1.f / float(8 * step); }

// Rounds halves away from zero. The added half is less than a whole number's distance, and more than the float's error.
STOKER_SHARED i32 quantize(i32 coefficient, float reciprocal) {
  const float value = float(coefficient);
  return i32((value + copysignf(0.5f, value)) * reciprocal + copysignf(0.5f, value));
}

// Takes a block of samples there and back.
template <class Reciprocal>
STOKER_SHARED void requantize_block(i32* block, const i32* steps, Reciprocal reciprocal) {
  STOKER_UNROLL
  for (i32 i = 0; i < 64; i++) block[i] -= 128;
  STOKER_UNROLL
  for (i32 row = 0; row < 8; row++) forward_dct_8<true>(block + 8 * row, 1);
  STOKER_UNROLL
  for (i32 column = 0; column < 8; column++) forward_dct_8<false>(block + column, 8);
  STOKER_UNROLL
  for (i32 i = 0; i < 64; i++) block[i] = quantize(block[i], reciprocal(i)) * steps[i];
  inverse_dct(block);
}

// Edge pixels repeat, except that below the image it is the last row of chroma that does.
STOKER_SHARED i32 encoder_sample(const Distortion& job, i32 component, i32 y, i32 x) {
  auto pixel = [&](i32 row, i32 column) {
    const u8* rgb =
        at<const u8>(job.source) + 3 * (i64(lesser(row, job.height - 1)) * job.width + lesser(column, job.width - 1));
    return component_of(rgb[0], rgb[1], rgb[2], component);
  };
  if (component == 0) return pixel(y, x);
  const i32 top = 2 * lesser(y, (job.height - 1) / 2);
  return average_of(pixel(top, 2 * x) + pixel(top, 2 * x + 1) + pixel(top + 1, 2 * x) + pixel(top + 1, 2 * x + 1), x);
}

STOKER_SHARED void compute_element(const DistortionJob<kQuantize>& job, i64 index) {
  const i32 component = greater(i32(index / job.units()) - 3, 0);
  const Plane plane = job.plane(component);
  const i64 number = component ? index % job.units() : index;
  const i32 top = 8 * i32(number / plane.blocks_across), left = 8 * i32(number % plane.blocks_across);
  const i32* steps = at<const i32>(job.steps) + (component ? 64 : 0);
  i32 block[64];
  for (i32 i = 0; i < 64; i++) block[i] = encoder_sample(job, component, top + i / 8, left + i % 8);
  requantize_block(block, steps, [&](i32 i) { return reciprocal_of(steps[i]); });
  for (i32 i = 0; i < 64; i++) *const_cast<u8*>(plane.address(top + i / 8, left + i % 8)) = u8(block[i]);
}

STOKER_SHARED void restore_pixel(const Distortion& job, i32 y, i32 x) {
  const Rgb pixel = ycbcr_to_rgb(job.plane(0).sample(y, x), job.plane(1).upsampled(y, x), job.plane(2).upsampled(y, x));
  write_pixel(at<u8>(job.output) + 3 * (i64(y) * job.width + x), pixel, kRgb);
}

STOKER_SHARED void compute_element(const DistortionJob<kRestore>& job, i64 index) {
  restore_pixel(job, i32(index / job.width), i32(index % job.width));
}

}  // namespace stoker::filters
