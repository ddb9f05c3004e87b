#include "_operators/image/color.h"

#include "bindings/kernel.h"
#include "instruction_set.h"

namespace stoker {
namespace {

// With the channels known at compile time, the loop becomes vector code.
template <i32 kFrom, i32 kTo>
void convert_pixels(const ColorJob& shared, i64 begin, i64 end) {
  vectorized([&] {
    const ColorJob job = shared;
    const u8* from = at<const u8>(job.source) + begin * kFrom;
    u8* to = at<u8>(job.output) + begin * kTo;
    const i64 count = end - begin;
#pragma GCC ivdep
    for (i64 i = 0; i < count; i++) {
      i32 terms[3] = {};
      for (i32 channel = 0; channel < kFrom; channel++) terms[channel] = from[i * kFrom + channel];
      for (i32 channel = 0; channel < kTo; channel++) {
        const i32 k = 4 * channel;
        const i32 sum = job.matrix[k] * terms[0] + job.matrix[k + 1] * terms[1] + job.matrix[k + 2] * terms[2];
        to[i * kTo + channel] = u8(clamp((sum + job.matrix[k + 3] + 0x8000) >> 16, 0, 255));
      }
    }
  });
}

#ifdef STOKER_HAS_AVX2
// Makes gray pixels 16 at a time, and gives the first that it left.
STOKER_AVX2 i64 make_gray(const ColorJob& job, i64 index, i64 end) {
  const __m256i offset = _mm256_set1_epi32(job.matrix[3] + 0x8000);
  const __m256i firsts = _mm256_setr_epi32(0, 3, 6, 9, 0, 3, 6, 9);
  __m256i weights[3], picks[3];
  for (i32 channel = 0; channel < 3; channel++) {
    weights[channel] = _mm256_set1_epi32(job.matrix[channel]);
    picks[channel] = _mm256_add_epi32(firsts, _mm256_set1_epi32(i32(0x80808000) + channel));
  }
  const u8* source = at<const u8>(job.source);
  u8* output = at<u8>(job.output);
  for (; index + 18 <= end; index += 16) {  // the last load reaches into two more pixels
    __m256i sums[2];
    for (i32 half = 0; half < 2; half++) {
      const u8* from = source + index * 3 + half * 12;
      const __m256i bytes = _mm256_loadu2_m128i((const __m128i*)(from + 24), (const __m128i*)from);
      __m256i sum = offset;
      for (i32 channel = 0; channel < 3; channel++)
        sum = _mm256_add_epi32(sum, _mm256_mullo_epi32(_mm256_shuffle_epi8(bytes, picks[channel]), weights[channel]));
      sums[half] = _mm256_srai_epi32(sum, 16);
    }
    const __m256i words = _mm256_packs_epi32(sums[0], sums[1]);
    const __m128i gray = _mm_packus_epi16(_mm256_castsi256_si128(words), _mm256_extracti128_si256(words, 1));
    _mm_storeu_si128((__m128i*)(output + index), gray);
  }
  return index;
}
#endif

}  // namespace

void compute_range(const ColorJob& job, i64 begin, i64 end) {
#ifdef STOKER_HAS_AVX2
  if (instruction_set >= kAvx2 && job.output_type == kU8 && job.source_channels == 3 && job.output_channels == 1)
    begin = make_gray(job, begin, end);
#endif
  if (job.output_type == kU8 && job.source_channels == 3)
    return job.output_channels == 3 ? convert_pixels<3, 3>(job, begin, end) : convert_pixels<3, 1>(job, begin, end);
  if (job.output_type == kU8 && job.output_channels == 3) return convert_pixels<1, 3>(job, begin, end);
  compute_range<ColorJob>(job, begin, end);
}

STOKER_TABLE(COLOR_JOB, ColorJob, count, source, output, matrix, source_channels, output_channels, real_matrix,
             output_type);

STOKER_BINDINGS(module) { bind_elements<ColorJob>(module, "color"); }

}  // namespace stoker
