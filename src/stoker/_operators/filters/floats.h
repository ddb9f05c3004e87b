// Converting runs of elements to and from float32, with the results of `convert`.
#pragma once
#include "_data/convert.h"
#include "avx2.h"

namespace stoker::filters {

void read_floats(Address base, i32 type, i64 first, i64 count, float* to);
void write_floats(const float* from, Address base, i32 type, i64 first, i64 count);

// The same for a vector of eight, and for four vectors. Bytes need AVX2.
using Floats = float __attribute__((vector_size(32), aligned(4)));

inline void read_vector(const float* from, Floats& to) { to = *reinterpret_cast<const Floats*>(from); }
inline void write_vectors(const Floats* from, float* to) {
  for (i32 v = 0; v < 4; v++) reinterpret_cast<Floats*>(to)[v] = from[v];
}

#ifdef STOKER_HAS_AVX2
STOKER_AVX2 inline void read_vector(const u8* from, Floats& to) {
  to = _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_loadu_si64(from)));
}

STOKER_AVX2 inline void write_vectors(const Floats* from, u8* to) {
  // Adding just under a half and truncating rounds halves up. NaN and negative values saturate to zero when packed.
  __m256i v[4];
  for (i32 j = 0; j < 4; j++)
    v[j] = _mm256_cvttps_epi32(_mm256_add_ps(_mm256_min_ps(_mm256_set1_ps(255), from[j]), _mm256_set1_ps(0.49999997f)));
  const __m256i bytes = _mm256_packus_epi16(_mm256_packs_epi32(v[0], v[1]), _mm256_packs_epi32(v[2], v[3]));
  put(to, _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7)));
}
#endif

// Calls `write(to)`, which writes `count` elements by `write_vectors`, and at least `least`. Where that cannot go
// straight to the output, it goes through `spare`.
template <class Write>
void write_through(float* spare, Address base, i32 type, i64 first, i64 count, i64 least, const Write& write) {
  if (count >= least && type == kF32) return write(at<float>(base) + first);
#ifdef STOKER_HAS_AVX2
  if (count >= least && type == kU8 && instruction_set >= kAvx2) return write(at<u8>(base) + first);
#endif
  write(spare);
  write_floats(spare, base, type, first, count);
}

}  // namespace stoker::filters
