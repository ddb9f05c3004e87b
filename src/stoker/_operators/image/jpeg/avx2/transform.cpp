// inverse_dct of pixels.h, on two blocks at once. Its products are multiplied out, so that pairs of 16-bit inputs meet
// pairs of 16-bit constants, and the integers come out the same.
#include "_operators/image/jpeg/avx2/stages.h"
#include "avx2.h"

#ifdef STOKER_HAS_AVX2

namespace stoker {
namespace {

constexpr i32 kLargestValue = 0x3fff;
// For each of the first four outputs, the multipliers of inputs 1, 3, 5 and 7.
constexpr i16 kOdd[4][4] = {
    {11363, 9633, 6437, 2260}, {9633, -2259, -11362, -6436}, {6437, -11362, 2261, 9633}, {2260, -6436, 9633, -11363}};

template <bool kHigh>
STOKER_AVX2_INLINE __m256i zip(__m256i a, __m256i b) {
  return kHigh ? _mm256_unpackhi_epi16(a, b) : _mm256_unpacklo_epi16(a, b);
}

template <i32 kShift, bool kHigh>
STOKER_AVX2_INLINE void half_pass(const __m256i* v, __m256i* out) {
  const __m256i v04 = zip<kHigh>(v[0], v[4]), v26 = zip<kHigh>(v[2], v[6]), v13 = zip<kHigh>(v[1], v[3]),
                v57 = zip<kHigh>(v[5], v[7]);
  const __m256i half = _mm256_set1_epi32(1 << (kShift - 1));
  const __m256i sum = _mm256_add_epi32(_mm256_madd_epi16(v04, pair_of(8192, 8192)), half);
  const __m256i difference = _mm256_add_epi32(_mm256_madd_epi16(v04, pair_of(8192, -8192)), half);
  const __m256i outer = _mm256_madd_epi16(v26, pair_of(10703, 4433)),
                inner = _mm256_madd_epi16(v26, pair_of(4433, -10704));
  const __m256i even[4] = {_mm256_add_epi32(sum, outer), _mm256_add_epi32(difference, inner),
                           _mm256_sub_epi32(difference, inner), _mm256_sub_epi32(sum, outer)};
  for (i32 i = 0; i < 4; i++) {
    __m256i odd = _mm256_add_epi32(_mm256_madd_epi16(v13, pair_of(kOdd[i][0], kOdd[i][1])),
                                   _mm256_madd_epi16(v57, pair_of(kOdd[i][2], kOdd[i][3])));
    out[i] = _mm256_srai_epi32(_mm256_add_epi32(even[i], odd), kShift);
    out[7 - i] = _mm256_srai_epi32(_mm256_sub_epi32(even[i], odd), kShift);
  }
}

template <i32 kShift>
STOKER_AVX2_INLINE void pass_and_transpose(__m256i* v) {
  __m256i low[8], high[8], a[8], b[8];
  half_pass<kShift, false>(v, low);
  half_pass<kShift, true>(v, high);
  for (i32 i = 0; i < 8; i++) v[i] = _mm256_packs_epi32(low[i], high[i]);
  for (i32 i = 0; i < 8; i += 2) a[i] = zip<false>(v[i], v[i + 1]), a[i + 1] = zip<true>(v[i], v[i + 1]);
  for (i32 i = 0; i < 4; i++) {
    const i32 from = i / 2 * 4 + i % 2;
    b[2 * i] = _mm256_unpacklo_epi32(a[from], a[from + 2]), b[2 * i + 1] = _mm256_unpackhi_epi32(a[from], a[from + 2]);
  }
  for (i32 i = 0; i < 4; i++)
    v[2 * i] = _mm256_unpacklo_epi64(b[i], b[i + 4]), v[2 * i + 1] = _mm256_unpackhi_epi64(b[i], b[i + 4]);
}

STOKER_AVX2 bool transform_pairs(i16* coefficients, i32 blocks, const Quantization& quantization, u8* samples,
                                 i64 pitch) {
  __m256i excess = _mm256_setzero_si256(), peak = excess;
  for (i32 block = 0; block < blocks; block += 2, coefficients += kPairValues, samples += 16) {
    __m256i v[8];
    for (i32 i = 0; i < 8; i++) {
      const __m256i row = load(coefficients + 16 * i);
      put(coefficients + 16 * i, _mm256_setzero_si256());
      excess = _mm256_or_si256(excess, _mm256_subs_epu16(_mm256_abs_epi16(row), load(quantization.largest + 16 * i)));
      v[i] = _mm256_mullo_epi16(row, load(quantization.step + 16 * i));
    }
    pass_and_transpose<11>(v);
    for (i32 i = 0; i < 8; i++) peak = _mm256_or_si256(peak, _mm256_abs_epi16(v[i]));
    pass_and_transpose<18>(v);
    for (i32 i = 0; i < 8; i += 2) {
      __m256i bytes = _mm256_xor_si256(_mm256_packs_epi16(v[i], v[i + 1]), _mm256_set1_epi8(-128));
      bytes = _mm256_permute4x64_epi64(bytes, 0xd8);
      put_half(samples + i * pitch, _mm256_castsi256_si128(bytes));
      put_half(samples + (i + 1) * pitch, _mm256_extracti128_si256(bytes, 1));
    }
  }
  return _mm256_testz_si256(excess, excess) && _mm256_testz_si256(peak, _mm256_set1_epi16(~kLargestValue));
}

}  // namespace

Quantization::Quantization(const u8* table, i32 bytes) {
  for (i32 zigzag = 0; zigzag < 64; zigzag++, table += bytes) {
    const i32 value = bytes == 2 ? table[0] << 8 | table[1] : table[0], index = natural_index(zigzag);
    const i32 place = index / 8 * 16 + index % 8;
    step[place] = step[place + 8] = i16(value);
    largest[place] = largest[place + 8] = i16(kLargestValue / greater(value, 1));
  }
}

bool transform_blocks(i16* coefficients, i32 blocks, const Quantization& quantization, u8* samples, i64 pitch) {
  return transform_pairs(coefficients, blocks, quantization, samples, pitch);
}

}  // namespace stoker

#endif
