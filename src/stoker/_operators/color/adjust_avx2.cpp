// Chains from uint8 to uint8, which stay in registers from the load to the store.
#include "_operators/color/loops.h"
#include "avx2.h"

#ifdef STOKER_HAS_AVX2
namespace stoker {
namespace {

// With NaN, min gives its second operand, and so does max: see nearest_level.
STOKER_AVX2_INLINE __m256 before_truncation(__m256 value) {
  return _mm256_add_ps(_mm256_min_ps(_mm256_set1_ps(255.f), value), _mm256_set1_ps(0.49999997f));
}

STOKER_AVX2_INLINE __m256 as_level(__m256 value) {
  __m256 positive = _mm256_max_ps(before_truncation(value), _mm256_setzero_ps());
  return _mm256_round_ps(positive, _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC);
}

// Within each half, four bytes of each vector in turn. Packing takes negative numbers and NaN to zero.
STOKER_AVX2_INLINE __m256i packed(const __m256* values, i32 count) {
  __m256i levels[4];
  for (i32 i = 0; i < 4; i++) levels[i] = _mm256_cvttps_epi32(before_truncation(values[lesser(i, count - 1)]));
  return _mm256_packus_epi16(_mm256_packs_epi32(levels[0], levels[1]), _mm256_packs_epi32(levels[2], levels[3]));
}

template <i32 kCount>
STOKER_AVX2_INLINE void take_steps(const Adjustment* steps, i32 step_count, __m256 (&values)[kCount]) {
  for (i32 number = 0; number < step_count; number++) {
    const Adjustment& step = steps[number];
    if (number) {
      for (__m256& value : values) value = as_level(value);
    }
    if (kCount == 3 && step.mixes) {
      const __m256 red = values[0], green = values[1], blue = values[2];
      for (i32 c = 0; c < 3; c++) {
        const float* row = step.matrix + 3 * c;
        values[c] = row[0] * red + row[1] * green + row[2] * blue + step.offset;
      }
    } else {
      for (__m256& value : values) value = value * step.gain + step.offset;
    }
  }
}

// kSteps is the number of steps, or 0 for any.
template <i32 kSteps>
STOKER_AVX2 i64 adjust_elements(const AdjustJob job, i64 i, i64 end) {
  for (; i + 32 <= end; i += 32) {
    __m256 values[4];
    for (i32 part = 0; part < 4; part++) {
      __m128i bytes = _mm_loadl_epi64(at<const __m128i>(job.source + i + 8 * part));
      values[part] = _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(bytes));
    }
    take_steps(job.steps, kSteps ? kSteps : job.step_count, values);
    put(at<u8>(job.output) + i,
        _mm256_permutevar8x32_epi32(packed(values, 4), _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7)));
  }
  return i;
}

// Eight pixels at a time, touching no byte outside them.
template <i32 kSteps>
STOKER_AVX2 i64 adjust_pixels(const AdjustJob job, i64 i, i64 end) {
  const __m256i reds = _mm256_or_si256(_mm256_setr_epi32(0, 3, 6, 9, 4, 7, 10, 13), _mm256_set1_epi32(0x80808000));
  const __m256i order = _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 4, 8, 1, 5, 9, 2, 6, 10, 3, 7, 11, 0, 0, 0, 0));
  for (; i + 8 <= end; i += 8) {
    const u8* source = at<const u8>(job.source) + 3 * i;
    __m256i bytes = _mm256_setr_m128i(load_half(source), load_half(source + 8));
    __m256 values[3];
    for (i32 c = 0; c < 3; c++) {
      values[c] = _mm256_cvtepi32_ps(_mm256_shuffle_epi8(bytes, _mm256_add_epi32(reds, _mm256_set1_epi32(c))));
    }
    take_steps(job.steps, kSteps ? kSteps : job.step_count, values);
    bytes = _mm256_shuffle_epi8(packed(values, 3), order);
    bytes = _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 1, 2, 4, 5, 6, 0, 0));
    put_half(at<u8>(job.output) + 3 * i, _mm256_castsi256_si128(bytes));
    _mm_storel_epi64(at<__m128i>(job.output + 3 * i + 16), _mm256_extracti128_si256(bytes, 1));
  }
  return i;
}

}  // namespace

i64 adjust_bytes_avx2(const AdjustJob& job, i64 begin, i64 end) {
  if (job.source_type != kU8) return begin;
  for (i32 number = 0; number < job.step_count; number++) {
    if (job.steps[number].type != kU8) return begin;
  }
  if (job.group == 3) return (job.step_count == 1 ? adjust_pixels<1> : adjust_pixels<0>)(job, begin, end);
  return (job.step_count == 1 ? adjust_elements<1> : adjust_elements<0>)(job, begin, end);
}

}  // namespace stoker
#endif
