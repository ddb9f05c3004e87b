// Small helpers for code that only runs once `instruction_set` has allowed it.
#pragma once
#include "instruction_set.h"

#ifdef STOKER_HAS_AVX2
#define STOKER_AVX2_INLINE STOKER_AVX2 inline __attribute__((always_inline))

namespace stoker {

STOKER_AVX2_INLINE __m256i load(const void* from) { return _mm256_loadu_si256(static_cast<const __m256i*>(from)); }
STOKER_AVX2_INLINE __m128i load_half(const void* from) { return _mm_loadu_si128(static_cast<const __m128i*>(from)); }
STOKER_AVX2_INLINE void put(void* to, __m256i value) { _mm256_storeu_si256(static_cast<__m256i*>(to), value); }
STOKER_AVX2_INLINE void put_half(void* to, __m128i value) { _mm_storeu_si128(static_cast<__m128i*>(to), value); }

// The multipliers with which _mm256_madd_epi16 combines each pair of 16-bit values.
STOKER_AVX2_INLINE __m256i pair_of(short first, short second) {
  return _mm256_set1_epi32(static_cast<unsigned short>(first) | static_cast<unsigned>(second) << 16);
}

}  // namespace stoker
#endif
