#include "_operators/random/philox_run.h"

#include "avx2.h"

namespace stoker {
namespace {

#ifdef STOKER_HAS_AVX2
// Each word has 64 bits of a vector, whose upper half is ignored, so that products need no shuffles. Gives how many.
STOKER_AVX2 i64 philox_vectors(u64 key, u64 position, u64 first, i64 count, RandomBits* bits) {
  constexpr i64 kVectors = 2;  // enough to hide a product's latency
  __m256i low_keys[10], high_keys[10];
  for (u64 round = 0; round < 10; round++) {
    low_keys[round] = _mm256_set1_epi64x(key + round * 0x9E3779B9);
    high_keys[round] = _mm256_set1_epi64x((key >> 32) + round * 0xBB67AE85);
  }
  i64 done = 0;
  for (; done + 4 * kVectors <= count; done += 4 * kVectors) {
    __m256i a[kVectors], b[kVectors], c[kVectors], d[kVectors];
    for (i64 i = 0; i < kVectors; i++) {
      a[i] = _mm256_add_epi64(_mm256_set1_epi64x(first + done + 4 * i), _mm256_setr_epi64x(0, 2, 1, 3));
      b[i] = _mm256_srli_epi64(a[i], 32);
      c[i] = _mm256_set1_epi64x(position), d[i] = _mm256_set1_epi64x(position >> 32);
    }
    for (i32 round = 0; round < 10; round++) {
      for (i64 i = 0; i < kVectors; i++) {
        const __m256i one = _mm256_mul_epu32(a[i], _mm256_set1_epi64x(0xD2511F53));
        const __m256i other = _mm256_mul_epu32(c[i], _mm256_set1_epi64x(0xCD9E8D57));
        a[i] = _mm256_shuffle_epi32(other, 0xB1) ^ (b[i] ^ low_keys[round]), b[i] = other;
        c[i] = _mm256_shuffle_epi32(one, 0xB1) ^ (d[i] ^ high_keys[round]), d[i] = one;
      }
    }
    for (i64 i = 0; i < kVectors; i++) {
      const __m256i firsts = _mm256_blend_epi32(a[i], _mm256_slli_epi64(b[i], 32), 0xAA);
      const __m256i seconds = _mm256_blend_epi32(c[i], _mm256_slli_epi64(d[i], 32), 0xAA);
      put(bits + done + 4 * i, _mm256_unpacklo_epi64(firsts, seconds));
      put(bits + done + 4 * i + 2, _mm256_unpackhi_epi64(firsts, seconds));
    }
  }
  return done;
}
#endif

}  // namespace

void philox_run(u64 key, u64 position, u64 first, i64 count, RandomBits* bits) {
  i64 done = 0;
#ifdef STOKER_HAS_AVX2
  if (instruction_set >= kAvx2 && count >= 8) done = philox_vectors(key, position, first, count, bits);
#endif
  for (; done < count; done++) bits[done] = philox(key, position, first + done);
}

}  // namespace stoker
