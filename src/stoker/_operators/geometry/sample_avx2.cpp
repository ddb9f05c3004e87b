// Samples eight points at a time. The few whose taps straddle the border are then done again by the portable code.
#include "_operators/geometry/warp_cpu.h"
#include "instruction_set.h"

#ifdef STOKER_HAS_AVX2
#define STOKER_AVX2_INLINE STOKER_AVX2 inline __attribute__((always_inline))

namespace stoker {
namespace {

using Ints = __m256i;
using Floats = __m256;

STOKER_AVX2_INLINE Ints all(i32 value) { return _mm256_set1_epi32(value); }
STOKER_AVX2_INLINE u32 lanes_of(Floats mask) { return _mm256_movemask_ps(mask); }

// Where eight points fall on one axis.
struct Cells {
  Ints index;  // of the first tap; all taps from here are inside the image
  Floats fraction;
  Floats inside, outside;  // masks: the index is the true one; all taps are the fill
};

template <bool kLinear>
STOKER_AVX2_INLINE Cells find_cells(const float* coordinates, i32 extent, bool replicates) {
  Floats given = _mm256_load_ps(coordinates), zero = _mm256_setzero_ps();
  if (kLinear) given -= 0.5f;
  Floats held = _mm256_min_ps(_mm256_max_ps(given, zero), _mm256_set1_ps(extent - 1));  // NaN becomes zero
  Floats whole = _mm256_floor_ps(held);
  if (kLinear) whole = _mm256_min_ps(whole, _mm256_set1_ps(extent - 2));
  Cells cells{_mm256_cvttps_epi32(whole), held - whole, _mm256_castsi256_ps(all(-1)), zero};
  if (!replicates) {
    cells.inside = _mm256_and_ps(_mm256_cmp_ps(given, zero, _CMP_GE_OQ),
                                 _mm256_cmp_ps(given, _mm256_set1_ps(extent - kLinear), _CMP_LT_OQ));
    cells.outside = _mm256_or_ps(_mm256_cmp_ps(given, _mm256_set1_ps(kLinear ? -1 : 0), _CMP_NGE_UQ),
                                 _mm256_cmp_ps(given, _mm256_set1_ps(extent), _CMP_GE_OQ));
  }
  return cells;
}

// Plain loads beat the gather instructions on AMD's processors, and on Intel's since their Downfall mitigation.
STOKER_AVX2_INLINE Ints load4(const u8* from) {
  return _mm256_castps_si256(_mm256_broadcast_ss(at<float>(Address(from))));
}
STOKER_AVX2_INLINE Ints load8(const u8* from) {
  return _mm256_castpd_si256(_mm256_broadcast_sd(at<double>(Address(from))));
}

STOKER_AVX2_INLINE Ints gather4(const u8* base, const u32* offsets) {
  Ints a = _mm256_blend_epi32(load4(base + offsets[0]), load4(base + offsets[1]), 0x02);
  Ints b = _mm256_blend_epi32(load4(base + offsets[2]), load4(base + offsets[3]), 0x08);
  Ints c = _mm256_blend_epi32(load4(base + offsets[4]), load4(base + offsets[5]), 0x20);
  Ints d = _mm256_blend_epi32(load4(base + offsets[6]), load4(base + offsets[7]), 0x80);
  return _mm256_blend_epi32(_mm256_blend_epi32(a, b, 0x0c), _mm256_blend_epi32(c, d, 0xc0), 0xf0);
}

// Two neighbouring pixels' bytes, as a pair of 16-bit values for each channel.
template <i32 kChannels>
STOKER_AVX2_INLINE Ints load_pairs(const u8* low, const u8* high) {
  constexpr i32 kFirst = 0x80008000 + (kChannels << 16), kNext = 0x10001;
  Ints order =
      _mm256_broadcastsi128_si256(_mm_setr_epi32(kFirst, kFirst + kNext, kFirst + 2 * kNext, kFirst + 3 * kNext));
  return _mm256_shuffle_epi8(_mm256_blend_epi32(load8(low), load8(high), 0xf0), order);
}

STOKER_AVX2_INLINE Ints weigh(Ints top, Ints top_weights, Ints bottom, Ints bottom_weights) {
  Ints sum = _mm256_add_epi32(_mm256_madd_epi16(top, top_weights), _mm256_madd_epi16(bottom, bottom_weights));
  return _mm256_srli_epi32(_mm256_add_epi32(sum, all(kWarpWeightOne / 2)), kWarpWeightBits);
}

// The channels of points kPoint and kPoint + 4.
template <i32 kChannels, i32 kPoint>
STOKER_AVX2_INLINE Ints weigh_two(const u8* top, const u8* bottom, const u32* offsets, Ints upper, Ints lower) {
  u32 low = offsets[kPoint], high = offsets[kPoint + 4];
  return weigh(load_pairs<kChannels>(top + low, top + high), _mm256_shuffle_epi32(upper, kPoint * 0x55),
               load_pairs<kChannels>(bottom + low, bottom + high), _mm256_shuffle_epi32(lower, kPoint * 0x55));
}

// What eight points need once they are located. Finding this for a whole run first keeps the loads off a long chain.
struct Group {
  alignas(32) u32 offsets[8];  // in bytes
  Floats x, y, z;              // fractions
  Floats filled;
  u32 redo;
};

template <i32 kChannels>
struct Bytes {
  using Element = u8;

  static STOKER_AVX2_INLINE Ints bilinear(const u8* top, const u8* bottom, const Group& group) {
    Ints right = _mm256_cvttps_epi32(group.x * float(kWarpWeightOne));
    Ints below = _mm256_cvttps_epi32(group.y * float(kWarpWeightOne));
    Ints both = _mm256_add_epi32(_mm256_madd_epi16(right, below), all(kWarpWeightOne / 2));
    both = _mm256_srli_epi32(both, kWarpWeightBits);
    Ints top_right = _mm256_sub_epi32(right, both);
    Ints top_left = _mm256_sub_epi32(_mm256_sub_epi32(all(kWarpWeightOne), below), top_right);
    Ints upper = _mm256_or_si256(top_left, _mm256_slli_epi32(top_right, 16));
    Ints lower = _mm256_or_si256(_mm256_sub_epi32(below, both), _mm256_slli_epi32(both, 16));
    const u32* offsets = group.offsets;
    if (kChannels == 1) {
      Ints order = _mm256_broadcastsi128_si256(_mm_setr_epi32(0x80018000, 0x80058004, 0x80098008, 0x800d800c));
      return weigh(_mm256_shuffle_epi8(gather4(top, offsets), order), upper,
                   _mm256_shuffle_epi8(gather4(bottom, offsets), order), lower);
    }
    return _mm256_packus_epi16(_mm256_packus_epi32(weigh_two<kChannels, 0>(top, bottom, offsets, upper, lower),
                                                   weigh_two<kChannels, 1>(top, bottom, offsets, upper, lower)),
                               _mm256_packus_epi32(weigh_two<kChannels, 2>(top, bottom, offsets, upper, lower),
                                                   weigh_two<kChannels, 3>(top, bottom, offsets, upper, lower)));
  }

  // From four bytes for each pixel.
  static STOKER_AVX2_INLINE void store(u8* out, Ints pixels) {
    if (kChannels < 4) {
      constexpr i32 kC = kChannels;
      Ints order = _mm256_broadcastsi128_si256(kC == 1   ? _mm_setr_epi32(0x0c080400, 0, 0, 0)
                                               : kC == 2 ? _mm_setr_epi32(0x05040100, 0x0d0c0908, 0, 0)
                                                         : _mm_setr_epi32(0x04020100, 0x09080605, 0x0e0d0c0a, 0));
      Ints words = _mm256_setr_epi32(0, kC > 1 ? 1 : 4, kC > 2 ? 2 : 4, kC > 2 ? 4 : 5, 5, 6, 0, 0);
      pixels = _mm256_permutevar8x32_epi32(_mm256_shuffle_epi8(pixels, order), words);
    }
    __m128i low = _mm256_castsi256_si128(pixels), high = _mm256_extracti128_si256(pixels, 1);
    memcpy(out, &low, lesser(8 * kChannels, 16));
    if (kChannels > 2) memcpy(out + 16, &high, 8 * greater(kChannels - 2, 0));
  }

  template <bool kLinear, bool kVolume>
  static STOKER_AVX2_INLINE void sample(const Sampler& image, const Group& group, u8* out) {
    const u8* data = at<const u8>(image.data);
    Ints pixels = all(u8(image.fill[0]) | u8(image.fill[1]) << 8 | u8(image.fill[2]) << 16 | u32(image.fill[3]) << 24);
    if (lanes_of(group.filled) != 0xff) {
      Ints found = kLinear ? bilinear(data, data + image.width * kChannels, group) : gather4(data, group.offsets);
      pixels = _mm256_blendv_epi8(found, pixels, _mm256_castps_si256(group.filled));
    }
    store(out, pixels);
  }
};

// Floats, or the elements of any four-byte type where they are only moved.
template <class T>
struct Words {
  using Element = T;

  static STOKER_AVX2_INLINE Floats along(const u8* data, const Group& group, i32 step) {
    Floats first = Floats(gather4(data, group.offsets));
    return first + (Floats(gather4(data + step, group.offsets)) - first) * group.x;
  }

  static STOKER_AVX2_INLINE Floats across(const u8* data, const Group& group, i32 step, i32 row) {
    Floats first = along(data, group, step);
    return first + (along(data + row, group, step) - first) * group.y;
  }

  template <bool kLinear, bool kVolume>
  static STOKER_AVX2_INLINE void sample(const Sampler& image, const Group& group, T* out) {
    i32 step = 4 * image.channels, row = step * image.width;
    for (i32 channel = 0; channel < image.channels; channel++) {
      const u8* data = at<const u8>(image.data) + 4 * channel;
      Floats values = Floats(all(bit_cast<i32>(T(image.fill[lesser(channel, 3)]))));
      if (lanes_of(group.filled) != 0xff) {
        Floats found = kLinear ? across(data, group, step, row) : Floats(gather4(data, group.offsets));
        if (kLinear && kVolume) found += (across(data + row * image.height, group, step, row) - found) * group.z;
        values = _mm256_blendv_ps(found, values, group.filled);
      }
      if (image.channels == 1) return void(memcpy(out, &values, sizeof values));
      for (i32 i = 0; i < 8; i++) out[i * image.channels + channel] = bit_cast<T>(values[i]);
    }
  }
};

template <class Pixels, bool kLinear, bool kVolume>
STOKER_AVX2 i32 sample_groups(const WarpJob& job, const PointRun& run, typename Pixels::Element* out) {
  using T = typename Pixels::Element;
  const Sampler image = job.source;
  const i32 step = image.channels * sizeof(T), row = step * image.width, plane = row * image.height;
  // Loads of bytes are wider than their pixels, and must not pass the image's end.
  const i32 last = plane * image.depth - (sizeof(T) > 1 ? 0 : kLinear ? row + 8 : 4);
  if (last < 0) return 0;
  // Holding the coordinate at the edge gives a repeated edge's exact value in integers, but not in floats.
  const bool replicates = image.border == kWarpReplicate && (sizeof(T) == 1 || !kLinear);
  const Floats fills = Floats(all(image.border == kWarpFill ? -1 : 0));
  const i32 count = run.count / 8;
  Group groups[PointRun::kLength / 8];
  for (i32 i = 0; i < count; i++) {
    Cells x = find_cells<kLinear>(run.x + 8 * i, image.width, replicates);
    Cells y = find_cells<kLinear>(run.y + 8 * i, image.height, replicates);
    Ints offsets = _mm256_add_epi32(_mm256_mullo_epi32(x.index, all(step)), _mm256_mullo_epi32(y.index, all(row)));
    Floats inside = _mm256_and_ps(x.inside, y.inside), outside = _mm256_or_ps(x.outside, y.outside);
    Group& group = groups[i];
    if (kVolume) {
      Cells z = find_cells<kLinear>(run.z + 8 * i, image.depth, replicates);
      offsets = _mm256_add_epi32(offsets, _mm256_mullo_epi32(z.index, all(plane)));
      inside = _mm256_and_ps(inside, z.inside), outside = _mm256_or_ps(outside, z.outside), group.z = z.fraction;
    }
    inside = _mm256_andnot_ps(Floats(_mm256_cmpgt_epi32(offsets, all(last))), inside);
    _mm256_store_si256(reinterpret_cast<Ints*>(group.offsets), _mm256_min_epi32(offsets, all(last)));
    group.x = x.fraction, group.y = y.fraction, group.filled = _mm256_and_ps(outside, fills);
    group.redo = lanes_of(_mm256_or_ps(inside, group.filled)) ^ 0xff;
  }
  for (i32 i = 0; i < count; i++) {
    Pixels::template sample<kLinear, kVolume>(image, groups[i], out + i64(8 * i) * image.channels);
    for (u32 redo = groups[i].redo; redo; redo &= redo - 1) {
      i64 point = 8 * i + __builtin_ctz(redo);
      sample_point<T>(job, run[point], out + point * image.channels);
    }
  }
  return 8 * count;
}

template <class Pixels>
i32 sample_as(const WarpJob& job, const PointRun& run, void* output) {
  using T = typename Pixels::Element;
  T* out = static_cast<T*>(output);
  bool volume = job.mapping == kMapVolume;
  if (job.source.filter == kWarpNearest) {
    return volume ? sample_groups<Pixels, false, true>(job, run, out)
                  : sample_groups<Pixels, false, false>(job, run, out);
  }
  if (job.source.filter != kWarpLinear || job.source.type == kI32) return 0;
  if (!volume) return sample_groups<Pixels, true, false>(job, run, out);
  if constexpr (sizeof(T) > 1) return sample_groups<Pixels, true, true>(job, run, out);
  return 0;
}

}  // namespace

i32 sample_run_avx2(const WarpJob& job, const PointRun& run, void* out) {
  const Sampler& image = job.source;
  i64 bytes = i64(image.width) * image.height * image.depth * image.channels * type_size(image.type);
  bool is_thin = image.width < 2 || image.height < 2 || (job.mapping == kMapVolume && image.depth < 2);
  if (is_thin || bytes >> 31 || image.type != job.output_type) return 0;
  if (image.type == kF32) return sample_as<Words<float>>(job, run, out);
  if (image.type == kI32) return sample_as<Words<i32>>(job, run, out);
  if (image.type != kU8) return 0;
  if (image.channels == 1) return sample_as<Bytes<1>>(job, run, out);
  if (image.channels == 2) return sample_as<Bytes<2>>(job, run, out);
  if (image.channels == 3) return sample_as<Bytes<3>>(job, run, out);
  return image.channels == 4 ? sample_as<Bytes<4>>(job, run, out) : 0;
}

}  // namespace stoker
#endif
