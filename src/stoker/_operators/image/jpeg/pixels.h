// From coefficients to pixels, with the integer arithmetic whose results libjpeg-turbo's defaults give.
#pragma once
#include "_operators/image/jpeg/jobs.h"

namespace stoker {

// The row-major index of the coefficient at a zig-zag index.
STOKER_SHARED constexpr i32 natural_index(i32 zigzag) {
  i32 mirrored = zigzag > 35 ? 63 - zigzag : zigzag, diagonal = 0;
  while (mirrored > diagonal) mirrored -= ++diagonal;
  i32 row = diagonal % 2 ? mirrored : diagonal - mirrored, index = row * 8 + diagonal - row;
  return zigzag > 35 ? 63 - index : index;
}

// The Loeffler-Ligtenberg-Moschytz transform with 13-bit constants, in place on values `step` apart.
template <i32 kShift>
STOKER_SHARED void inverse_dct_8(i32* values, i32 step) {
  u32 v[8];  // unsigned, so that damaged input wraps
  STOKER_UNROLL
  for (i32 i = 0; i < 8; i++) v[i] = values[i * step];
  u32 rotation = (v[2] + v[6]) * 4433, inner = rotation - v[6] * 15137, outer = rotation + v[2] * 6270;
  u32 sum = ((v[0] + v[4]) << 13) + (1 << (kShift - 1)), difference = ((v[0] - v[4]) << 13) + (1 << (kShift - 1));
  u32 even[4] = {sum + outer, difference + inner, difference - inner, sum - outer};
  u32 common = (v[1] + v[3] + v[5] + v[7]) * 9633;
  u32 z17 = (v[1] + v[7]) * 7373, z35 = (v[3] + v[5]) * 20995;
  u32 z37 = common - (v[3] + v[7]) * 16069, z15 = common - (v[1] + v[5]) * 3196;
  u32 odd[4] = {v[1] * 12299 - z17 + z15, v[3] * 25172 - z35 + z37, v[5] * 16819 - z35 + z15, v[7] * 2446 - z17 + z37};
  STOKER_UNROLL
  for (i32 i = 0; i < 4; i++) {
    values[i * step] = i32(even[i] + odd[i]) >> kShift;
    values[(7 - i) * step] = i32(even[i] - odd[i]) >> kShift;
  }
}

// Turns dequantised coefficients into samples. Returns false for values that no picture gives, on which
// libjpeg-turbo's 16-bit code overflows in ways of its own.
STOKER_SHARED bool inverse_dct(i32* block) {
  u32 spread = 0;
  STOKER_UNROLL
  for (i32 i = 0; i < 64; i++) spread |= u32(block[i]) + 0x4000;
  STOKER_UNROLL
  for (i32 column = 0; column < 8; column++) inverse_dct_8<11>(block + column, 8);
  STOKER_UNROLL
  for (i32 i = 0; i < 64; i++) spread |= u32(block[i]) + 0x4000;
  STOKER_UNROLL
  for (i32 row = 0; row < 8; row++) inverse_dct_8<18>(block + 8 * row, 1);
  STOKER_UNROLL
  for (i32 i = 0; i < 64; i++) block[i] = clamp(block[i] + 128, 0, 255);
  return spread < 0x8000;
}

// The decoded blocks of one component that cover a region.
struct Plane {
  Address samples;
  i32 top, left, blocks_down, blocks_across;  // top and left in samples
  i32 height, width;                          // of the whole component
  i32 zoom_y, zoom_x;

  STOKER_SHARED const u8* address(i32 y, i32 x) const {
    return at<const u8>(samples) + (u32(y - top) * u64(u32(blocks_across * 8)) + u32(x - left));
  }
  STOKER_SHARED i32 sample(i32 y, i32 x) const { return *address(y, x); }

  // Halved axes are interpolated with weights of 3/4 and 1/4; anything else repeats samples.
  STOKER_SHARED bool interpolates() const {
    return (zoom_x == 2 && zoom_y <= 2 && width > 2) || (zoom_x == 1 && zoom_y == 2);
  }

  STOKER_SHARED i32 upsampled(i32 y, i32 x) const {
    if (zoom_x * zoom_y == 1) return sample(y, x);
    if (!interpolates()) return sample(y / zoom_y, x / zoom_x);
    i32 far_y = clamp(y / 2 + (y & 1) * 2 - 1, 0, height - 1), far_x = clamp(x / 2 + (x & 1) * 2 - 1, 0, width - 1);
    if (zoom_y == 1) return (3 * sample(y, x / 2) + sample(y, far_x) + 1 + (x & 1)) >> 2;
    if (zoom_x == 1) return (3 * sample(y / 2, x) + sample(far_y, x) + 1 + (y & 1)) >> 2;
    i32 near = 3 * sample(y / 2, x / 2) + sample(far_y, x / 2), far = 3 * sample(y / 2, far_x) + sample(far_y, far_x);
    return (3 * near + far + 8 - (x & 1)) >> 4;
  }

  // `upsampled` for four pixels from an even x, one to a byte, where the width is halved and interpolated.
  STOKER_SHARED u32 doubled_run(i32 y, i32 x) const {
    const u8* near = address(y >> (zoom_y - 1), x / 2);
    const u8* far = zoom_y == 1 ? near : address(clamp(y / 2 + (y & 1) * 2 - 1, 0, height - 1), x / 2);
    auto column = [&](i32 offset) { return 3 * near[offset] + far[offset]; };
    const i32 before = column(x ? -1 : 0), first = column(0), second = column(1),
              after = column(x / 2 + 2 < width ? 2 : 1);
    const i32 even = zoom_y == 1 ? 4 : 8, odd = zoom_y == 1 ? 8 : 7;
    return (3 * first + before + even) >> 4 | (3 * first + second + odd) >> 4 << 8 |
           (3 * second + first + even) >> 4 << 16 | u32(3 * second + after + odd) >> 4 << 24;
  }
};

struct Rgb {
  i32 red, green, blue;
};

STOKER_SHARED Rgb ycbcr_to_rgb(i32 luma, i32 blue, i32 red) {
  blue -= 128, red -= 128;
  return {clamp(luma + ((91881 * red + 32768) >> 16), 0, 255),
          clamp(luma + ((32768 - 22554 * blue - 46802 * red) >> 16), 0, 255),
          clamp(luma + ((116130 * blue + 32768) >> 16), 0, 255)};
}

STOKER_SHARED void write_pixel(u8* output, Rgb pixel, i32 format) {
  if (format == kGray) {
    output[0] = u8((19595 * pixel.red + 38470 * pixel.green + 7471 * pixel.blue + 32768) >> 16);
    return;
  }
  output[0] = u8(format == kRgb ? pixel.red : pixel.blue);
  output[1] = u8(pixel.green);
  output[2] = u8(format == kRgb ? pixel.blue : pixel.red);
}

}  // namespace stoker
