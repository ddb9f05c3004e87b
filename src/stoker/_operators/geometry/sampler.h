// Reading an image or a volume between its pixels. Pixel i covers [i, i + 1). Any coordinate is safe, even NaN.
#pragma once
#include "_data/convert.h"

namespace stoker {

enum WarpFilter : i32 { kWarpNearest, kWarpLinear, kWarpCubic };  // the numbers of types.DALIInterpType
enum WarpBorder : i32 { kWarpFill, kWarpReplicate, kWarpReflect, kWarpReflect101, kWarpWrap };

constexpr i32 kWarpWeightBits = 14, kWarpWeightOne = 1 << kWarpWeightBits;
constexpr float kWarpFar = 0x1p30f;  // coordinates are held within this, so that they fit an i32

struct WarpPoint {
  float x, y, z;
};

// Channels are last.
struct Sampler {
  Address data;
  i32 width, height, depth, channels;
  i32 type, filter, border;
  float fill[4];  // already rounded to `type`; further channels share the last

  // The pixel that stands for `index` on an axis, or -1 for the fill.
  STOKER_SHARED i32 resolve(i32 index, i32 extent) const {
    if (u32(index) < u32(extent)) return index;
    if (border == kWarpFill || !extent) return -1;
    if (border == kWarpReplicate || extent == 1) return index < 0 ? 0 : extent - 1;
    i32 period = border == kWarpWrap ? extent : 2 * extent - 2 * (border == kWarpReflect101);
    i32 place = index % period;
    if (place < 0) place += period;
    return place < extent ? place : period - place - (border == kWarpReflect);
  }

  // From resolved indices. It is null for the fill.
  template <class T>
  STOKER_SHARED const T* pixel(i32 x, i32 y, i32 z = 0) const {
    return (x | y | z) < 0 ? nullptr : at<const T>(data) + ((i64(z) * height + y) * width + x) * channels;
  }

  template <class T>
  STOKER_SHARED T value(const T* pixel, i32 channel) const {
    return pixel ? pixel[channel] : T(fill[lesser(channel, 3)]);
  }
};

struct WarpCell {
  i32 index;
  float fraction;
};

STOKER_SHARED WarpCell cell_of(float coordinate) {
  float held = coordinate > -kWarpFar ? lesser(coordinate, kWarpFar) : -kWarpFar, whole = floorf(held);
  return {i32(whole), held - whole};
}

// The pixels whose centres lie either side of a coordinate.
struct WarpPair {
  i32 first, second;
  float fraction;
};

STOKER_SHARED WarpPair pair_at(const Sampler& image, float coordinate, i32 extent) {
  WarpCell cell = cell_of(coordinate - 0.5f);
  return {image.resolve(cell.index, extent), image.resolve(cell.index + 1, extent), cell.fraction};
}

STOKER_SHARED float blend(float first, float second, float fraction) { return first + (second - first) * fraction; }

template <class T>
struct WarpSquare {
  const T *top_left, *top_right, *bottom_left, *bottom_right;

  STOKER_SHARED WarpSquare(const Sampler& image, WarpPair x, WarpPair y, i32 z = 0)
      : top_left(image.pixel<T>(x.first, y.first, z)),
        top_right(image.pixel<T>(x.second, y.first, z)),
        bottom_left(image.pixel<T>(x.first, y.second, z)),
        bottom_right(image.pixel<T>(x.second, y.second, z)) {}

  STOKER_SHARED float blended(const Sampler& image, i32 channel, float x, float y) const {
    return blend(blend(image.value(top_left, channel), image.value(top_right, channel), x),
                 blend(image.value(bottom_left, channel), image.value(bottom_right, channel), x), y);
  }
};

// Each of these writes all the channels of one pixel to `out`.

template <class T, class Out>
STOKER_SHARED void sample_nearest(const Sampler& image, WarpPoint point, Out* out) {
  const T* pixel = image.pixel<T>(image.resolve(cell_of(point.x).index, image.width),
                                  image.resolve(cell_of(point.y).index, image.height),
                                  image.resolve(cell_of(point.z).index, image.depth));
  for (i32 channel = 0; channel < image.channels; channel++) out[channel] = Out(image.value(pixel, channel));
}

template <class T, class Out>
STOKER_SHARED void sample_bilinear(const Sampler& image, WarpPoint point, Out* out) {
  WarpPair x = pair_at(image, point.x, image.width), y = pair_at(image, point.y, image.height);
  WarpSquare<T> square(image, x, y);
  for (i32 channel = 0; channel < image.channels; channel++) {
    out[channel] = convert<Out>(square.blended(image, channel, x.fraction, y.fraction));
  }
}

// Bytes are blended in integers, with four weights that total exactly kWarpWeightOne.
struct ByteWeights {
  i32 right, bottom, both;

  STOKER_SHARED ByteWeights(i32 x_fraction, i32 y_fraction)
      : right(x_fraction), bottom(y_fraction), both((right * bottom + kWarpWeightOne / 2) >> kWarpWeightBits) {}

  STOKER_SHARED u8 blend(i32 top_left, i32 top_right, i32 bottom_left, i32 bottom_right) const {
    i32 sum = top_left * (kWarpWeightOne - right - bottom + both) + top_right * (right - both) +
              bottom_left * (bottom - both) + bottom_right * both;
    return u8((sum + kWarpWeightOne / 2) >> kWarpWeightBits);
  }
};

template <>
STOKER_SHARED void sample_bilinear<u8, u8>(const Sampler& image, WarpPoint point, u8* out) {
  WarpPair x = pair_at(image, point.x, image.width), y = pair_at(image, point.y, image.height);
  WarpSquare<u8> square(image, x, y);
  ByteWeights weights(i32(x.fraction * kWarpWeightOne), i32(y.fraction * kWarpWeightOne));
  for (i32 channel = 0; channel < image.channels; channel++) {
    out[channel] = weights.blend(image.value(square.top_left, channel), image.value(square.top_right, channel),
                                 image.value(square.bottom_left, channel), image.value(square.bottom_right, channel));
  }
}

template <class T, class Out>
STOKER_SHARED void sample_trilinear(const Sampler& volume, WarpPoint point, Out* out) {
  WarpPair x = pair_at(volume, point.x, volume.width), y = pair_at(volume, point.y, volume.height);
  WarpPair z = pair_at(volume, point.z, volume.depth);
  WarpSquare<T> front(volume, x, y, z.first), back(volume, x, y, z.second);
  for (i32 channel = 0; channel < volume.channels; channel++) {
    out[channel] = convert<Out>(blend(front.blended(volume, channel, x.fraction, y.fraction),
                                      back.blended(volume, channel, x.fraction, y.fraction), z.fraction));
  }
}

// Keys' cubic with a = -0.75, which is OpenCV's.
struct CubicTaps {
  i32 index[4];
  float weight[4];

  STOKER_SHARED CubicTaps(const Sampler& image, float coordinate, i32 extent) {
    WarpCell cell = cell_of(coordinate - 0.5f);
    float t = cell.fraction, rest = 1 - t;
    weight[0] = -0.75f * t * rest * rest;
    weight[1] = (1.25f * t - 2.25f) * t * t + 1;
    weight[3] = -0.75f * t * t * rest;
    weight[2] = 1 - weight[0] - weight[1] - weight[3];
    for (i32 i = 0; i < 4; i++) index[i] = image.resolve(cell.index - 1 + i, extent);
  }
};

template <class T, class Out>
STOKER_SHARED void sample_bicubic(const Sampler& image, WarpPoint point, Out* out) {
  CubicTaps x(image, point.x, image.width), y(image, point.y, image.height);
  for (i32 channel = 0; channel < image.channels; channel++) {
    float sum = 0;
    for (i32 row = 0; row < 4; row++) {
      float across = 0;
      for (i32 i = 0; i < 4; i++)
        across += x.weight[i] * image.value(image.pixel<T>(x.index[i], y.index[row]), channel);
      sum += y.weight[row] * across;
    }
    out[channel] = convert<Out>(sum);
  }
}

// One pixel of an image, by its own filter.
template <class T, class Out>
STOKER_SHARED void sample_image(const Sampler& image, WarpPoint point, Out* out) {
  if (image.filter == kWarpNearest) return sample_nearest<T>(image, point, out);
  if (image.filter == kWarpLinear) return sample_bilinear<T>(image, point, out);
  sample_bicubic<T>(image, point, out);
}

}  // namespace stoker
