// Takes a block of pixels through the whole chain as planes of floats, which stay in the first-level cache.
#include <type_traits>

#include "avx2.h"
#include "color/color.h"

namespace stoker {
namespace {

constexpr i64 kBlock = 512;
using Planes = float[3][kBlock];

template <class T>
T narrowed(float value) {
  return convert<T>(value);
}
template <>
u8 narrowed<u8>(float value) {
  return u8(nearest_level(value));
}

#ifdef STOKER_HAS_AVX2
// Each gives how many pixels it dealt with, eight at a time. Neither touches a byte outside those eight.
STOKER_AVX2 i64 split_rgb(const u8* pixels, Planes& planes, i64 count) {
  const __m256i reds = _mm256_or_si256(_mm256_setr_epi32(0, 3, 6, 9, 4, 7, 10, 13), _mm256_set1_epi32(0x80808000));
  i64 i = 0;
  for (; i + 8 <= count; i += 8) {
    __m256i bytes = _mm256_setr_m128i(load_half(pixels + 3 * i), load_half(pixels + 3 * i + 8));
    for (i32 c = 0; c < 3; c++) {
      __m256i levels = _mm256_shuffle_epi8(bytes, _mm256_add_epi32(reds, _mm256_set1_epi32(c)));
      _mm256_store_ps(planes[c] + i, _mm256_cvtepi32_ps(levels));
    }
  }
  return i;
}

STOKER_AVX2 i64 join_rgb(const Planes& planes, u8* pixels, i64 count) {
  const __m256i order = _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 4, 8, 1, 5, 9, 2, 6, 10, 3, 7, 11, 0, 0, 0, 0));
  i64 i = 0;
  for (; i + 8 <= count; i += 8) {
    __m256i levels[3];
    for (i32 c = 0; c < 3; c++) {
      // Packing takes negative numbers to zero, and NaN with them.
      __m256 value = _mm256_min_ps(_mm256_set1_ps(255.f), _mm256_load_ps(planes[c] + i));
      levels[c] = _mm256_cvttps_epi32(_mm256_add_ps(value, _mm256_set1_ps(0.49999997f)));
    }
    __m256i bytes =
        _mm256_packus_epi16(_mm256_packs_epi32(levels[0], levels[1]), _mm256_packs_epi32(levels[2], levels[2]));
    bytes = _mm256_permutevar8x32_epi32(_mm256_shuffle_epi8(bytes, order), _mm256_setr_epi32(0, 1, 2, 4, 5, 6, 0, 0));
    put_half(pixels + 3 * i, _mm256_castsi256_si128(bytes));
    _mm_storel_epi64(reinterpret_cast<__m128i*>(pixels + 3 * i + 16), _mm256_extracti128_si256(bytes, 1));
  }
  return i;
}
#endif

template <i32 kGroup, class T>
void read_block(const T* __restrict source, Planes& planes, i64 count) {
  i64 i = 0;
#ifdef STOKER_HAS_AVX2
  if constexpr (kGroup == 3 && std::is_same_v<T, u8>) {
    if (instruction_set >= kAvx2) i = split_rgb(source, planes, count);
  }
#endif
  for (; i < count; i++) {
    for (i32 c = 0; c < kGroup; c++) planes[c][i] = convert<float>(source[i * kGroup + c]);
  }
}

template <i32 kGroup, class T>
void write_block(const Planes& planes, T* __restrict output, i64 count) {
  i64 i = 0;
#ifdef STOKER_HAS_AVX2
  if constexpr (kGroup == 3 && std::is_same_v<T, u8>) {
    if (instruction_set >= kAvx2) i = join_rgb(planes, output, count);
  }
#endif
  for (; i < count; i++) {
    for (i32 c = 0; c < kGroup; c++) output[i * kGroup + c] = narrowed<T>(planes[c][i]);
  }
}

template <i32 kGroup, class Round>
void take_step(const Adjustment step, Planes& planes, i64 count, Round round) {
  if (kGroup == 3 && step.mixes) {
    for (i64 i = 0; i < count; i++) {
      const float red = planes[0][i], green = planes[1][i], blue = planes[2][i];
      for (i32 c = 0; c < 3; c++) planes[c][i] = round(mix(step.matrix + 3 * c, step.offset, red, green, blue));
    }
    return;
  }
  for (i32 c = 0; c < kGroup; c++) {
    for (i64 i = 0; i < count; i++) planes[c][i] = round(planes[c][i] * step.gain + step.offset);
  }
}

template <i32 kGroup>
void adjust_block(const AdjustJob& job, i64 first, i64 count) {
  alignas(32) Planes planes;
  with_type(job.source_type,
            [&](auto tag) { read_block<kGroup>(at<const decltype(tag)>(job.source) + first * kGroup, planes, count); });
  for (i32 number = 0; number < job.step_count; number++) {
    const Adjustment& step = job.steps[number];
    if (number + 1 == job.step_count || step.type == kF32) {
      take_step<kGroup>(step, planes, count, [](float value) { return value; });
    } else if (step.type == kU8) {
      take_step<kGroup>(step, planes, count, [](float value) { return float(nearest_level(value)); });
    } else {
      take_step<kGroup>(step, planes, count, [&](float value) { return as_stored(value, step.type); });
    }
  }
  with_type(job.steps[job.step_count - 1].type,
            [&](auto tag) { write_block<kGroup>(planes, at<decltype(tag)>(job.output) + first * kGroup, count); });
}

}  // namespace

void compute_range(const AdjustJob& job, i64 begin, i64 end) {
  vectorized([&] {
    for (i64 first = begin; first < end; first += kBlock) {
      i64 count = lesser(kBlock, end - first);
      job.group == 3 ? adjust_block<3>(job, first, count) : adjust_block<1>(job, first, count);
    }
  });
}

}  // namespace stoker
