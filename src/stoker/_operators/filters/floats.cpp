#include "_operators/filters/floats.h"

#include <algorithm>

#include "avx2.h"

namespace stoker::filters {
namespace {

#ifdef STOKER_HAS_AVX2
// These two give how many elements they took.
STOKER_AVX2 i64 read_bytes(const u8* from, i64 count, float* to) {
  i64 i = 0;
  for (; i + 8 <= count; i += 8)
    _mm256_storeu_ps(to + i, _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_loadu_si64(from + i))));
  return i;
}

STOKER_AVX2 i64 write_bytes(const float* from, i64 count, u8* to) {
  i64 i = 0;
  for (; i + 32 <= count; i += 32) {
    // Adding just under a half and truncating rounds halves up. NaN and negative values saturate to zero when packed.
    __m256i v[4];
    for (i32 j = 0; j < 4; j++) {
      const __m256 capped = _mm256_min_ps(_mm256_set1_ps(255), _mm256_loadu_ps(from + i + 8 * j));
      v[j] = _mm256_cvttps_epi32(_mm256_add_ps(capped, _mm256_set1_ps(0.49999997f)));
    }
    const __m256i bytes = _mm256_packus_epi16(_mm256_packs_epi32(v[0], v[1]), _mm256_packs_epi32(v[2], v[3]));
    put(to + i, _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7)));
  }
  return i;
}
#endif

template <class From, class To>
void convert_run(const From* from, i64 begin, i64 end, To* to) {
  vectorized(
      [=] { std::transform(from + begin, from + end, to + begin, [](From value) { return convert<To>(value); }); });
}

}  // namespace

void read_floats(Address base, i32 type, i64 first, i64 count, float* to) {
  i64 done = 0;
#ifdef STOKER_HAS_AVX2
  if (type == kU8 && instruction_set >= kAvx2) done = read_bytes(at<u8>(base) + first, count, to);
#endif
  with_type(type, [&](auto tag) { convert_run(at<const decltype(tag)>(base) + first, done, count, to); });
}

void write_floats(const float* from, Address base, i32 type, i64 first, i64 count) {
  i64 done = 0;
#ifdef STOKER_HAS_AVX2
  if (type == kU8 && instruction_set >= kAvx2) done = write_bytes(from, count, at<u8>(base) + first);
#endif
  with_type(type, [&](auto tag) { convert_run(from, done, count, at<decltype(tag)>(base) + first); });
}

}  // namespace stoker::filters
