#include "_operators/image/render_rows.h"
#include "avx2.h"

#ifdef STOKER_HAS_AVX2

namespace stoker {
namespace {

// Byte shuffles for one to four channels, the same in both halves of a vector.
struct Shuffles {
  i8 tap_pairs[5][16];  // two neighbouring blended pixels, to a pair of values for each channel
  i8 spread[5][16];     // four packed pixels, to words
  i8 squeeze[5][16];    // and back

  constexpr Shuffles() : tap_pairs(), spread(), squeeze() {
    for (i32 channels = 1; channels <= 4; channels++) {
      for (i32 i = 0; i < 16; i++) {
        tap_pairs[channels][i] = i8(i / 4 < channels ? 2 * (i / 4 + i / 2 % 2 * channels) + i % 2 : -1);
        spread[channels][i] = i8(i % 4 < channels ? i / 4 * channels + i % 4 : -1);
        squeeze[channels][i] = i8(i < 4 * channels ? i / channels * 4 + i % channels : -1);
      }
    }
  }
};
constexpr Shuffles kShuffles;

STOKER_AVX2_INLINE __m256i both_halves(const i8* shuffle) { return _mm256_broadcastsi128_si256(load_half(shuffle)); }

// A nonzero kTaps is known at compile time, which keeps the weights in registers.
template <i32 kTaps>
STOKER_AVX2 void blend_rows_with(const u8* rows, i64 pitch, const i16* weights, i32 any_taps, i32 bytes,
                                 i16* __restrict blended) {
  const i32 taps = kTaps ? kTaps : any_taps;
  const __m256i zero = _mm256_setzero_si256(), half = _mm256_set1_epi32(1 << 7);
  for (i32 done = 0; done < bytes; done += 32) {
    const i32 x = lesser(done, bytes - 32);
    __m256i sums[4] = {half, half, half, half};
    for (i32 tap = 0; tap < taps; tap += 2) {
      const bool paired = tap + 1 < taps;
      __m256i pair = _mm256_set1_epi32(u16(weights[tap]) | (paired ? u32(u16(weights[tap + 1])) << 16 : 0));
      __m256i upper = load(rows + tap * pitch + x), lower = paired ? load(rows + (tap + 1) * pitch + x) : zero;
      __m256i low = _mm256_unpacklo_epi8(upper, lower), high = _mm256_unpackhi_epi8(upper, lower);
      sums[0] = _mm256_add_epi32(sums[0], _mm256_madd_epi16(_mm256_unpacklo_epi8(low, zero), pair));
      sums[1] = _mm256_add_epi32(sums[1], _mm256_madd_epi16(_mm256_unpackhi_epi8(low, zero), pair));
      sums[2] = _mm256_add_epi32(sums[2], _mm256_madd_epi16(_mm256_unpacklo_epi8(high, zero), pair));
      sums[3] = _mm256_add_epi32(sums[3], _mm256_madd_epi16(_mm256_unpackhi_epi8(high, zero), pair));
    }
    __m256i low = _mm256_packs_epi32(_mm256_srai_epi32(sums[0], 8), _mm256_srai_epi32(sums[1], 8));
    __m256i high = _mm256_packs_epi32(_mm256_srai_epi32(sums[2], 8), _mm256_srai_epi32(sums[3], 8));
    put(blended + x, _mm256_permute2x128_si256(low, high, 0x20));
    put(blended + x + 16, _mm256_permute2x128_si256(low, high, 0x31));
  }
}

void blend_rows(const u8* rows, i64 pitch, const i16* weights, i32 taps, i32 bytes, i16* blended) {
  while (taps > 1 && !weights[taps - 1]) taps--;
  while (taps > 1 && !weights[0]) taps--, weights++, rows += pitch;
  auto blend = bytes < 32  ? kPortableRows.blend_rows
               : taps == 2 ? blend_rows_with<2>
               : taps == 3 ? blend_rows_with<3>
               : taps == 4 ? blend_rows_with<4>
                           : blend_rows_with<0>;
  blend(rows, pitch, weights, taps, bytes, blended);
}

// Adds a pair of taps of pixel kPixel in the low half, and of pixel kPixel + 4 in the high half.
template <i32 kPixel>
STOKER_AVX2_INLINE __m256i add_pair(__m256i sum, const i16* values, const i32* starts, __m256i weights,
                                    __m256i shuffle) {
  __m256i both = _mm256_inserti128_si256(_mm256_castsi128_si256(load_half(values + starts[kPixel])),
                                         load_half(values + starts[kPixel + 4]), 1);
  return _mm256_add_epi32(
      sum, _mm256_madd_epi16(_mm256_shuffle_epi8(both, shuffle), _mm256_shuffle_epi32(weights, kPixel * 0x55)));
}

template <i32 kPairs>
STOKER_AVX2 void blend_columns_with(const i16* blended, ColumnTable table, i32 channels, u32* __restrict pixels) {
  const i32 pairs = kPairs ? kPairs : table.pairs;
  const __m256i shuffle = both_halves(kShuffles.tap_pairs[channels]), half = _mm256_set1_epi32(1 << 19);
  for (i32 group = 0; group < table.groups; group++, table.starts += 8) {
    __m256i a = half, b = half, c = half, d = half;
    for (i32 pair = 0; pair < pairs; pair++, table.weights += 16) {
      const i16* values = blended + 2 * pair * channels;
      const __m256i weights = load(table.weights);
      a = add_pair<0>(a, values, table.starts, weights, shuffle);
      b = add_pair<1>(b, values, table.starts, weights, shuffle);
      c = add_pair<2>(c, values, table.starts, weights, shuffle);
      d = add_pair<3>(d, values, table.starts, weights, shuffle);
    }
    put(pixels + 8 * group,
        _mm256_packus_epi16(_mm256_packs_epi32(_mm256_srai_epi32(a, 20), _mm256_srai_epi32(b, 20)),
                            _mm256_packs_epi32(_mm256_srai_epi32(c, 20), _mm256_srai_epi32(d, 20))));
  }
}

void blend_columns(const i16* blended, const ColumnTable& table, i32 channels, u32* pixels) {
  auto blend = table.pairs == 1   ? blend_columns_with<1>
               : table.pairs == 2 ? blend_columns_with<2>
                                  : blend_columns_with<0>;
  blend(blended, table, channels, pixels);
}

STOKER_AVX2 void unpack(const u8* row, i32 count, i32 channels, bool mirrored, u32* pixels) {
  const __m128i shuffle = load_half(kShuffles.spread[channels]);
  i32 x = 0;
  for (; (count - x) * channels >= 16; x += 4) {
    __m128i four = _mm_shuffle_epi8(load_half(row + x * channels), shuffle);
    _mm_storeu_si128(reinterpret_cast<__m128i*>(pixels + (mirrored ? count - 4 - x : x)),
                     mirrored ? _mm_shuffle_epi32(four, 0x1b) : four);
  }
  kPortableRows.unpack(row + x * channels, count - x, channels, mirrored, mirrored ? pixels : pixels + x);
}

// Aligned floats bypass the cache: a batch is far larger than it, and is read much later.
STOKER_AVX2_INLINE void put_eight(float* to, __m256 values, bool streams) {
  streams ? _mm256_stream_ps(to, values) : _mm256_storeu_ps(to, values);
}
STOKER_AVX2_INLINE void put_eight(Half* to, __m256 values, bool) {
  _mm_storeu_si128(reinterpret_cast<__m128i*>(to), _mm256_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT));
}

STOKER_AVX2_INLINE __m256 normalize_eight(__m256i values, __m256 mean, __m256 scale, __m256 shift) {
  return _mm256_add_ps(_mm256_mul_ps(_mm256_sub_ps(_mm256_cvtepi32_ps(values), mean), scale), shift);
}

template <class Out>
STOKER_AVX2 void store_planes(const u32* pixels, const RenderJob& job, i32 y) {
  const i32 width = job.x.count;
  for (i32 c = 0; c < job.channels; c++) {
    Out* row = at<Out>(job.output) + (i64(c) * job.y.count + y) * width;
    const __m256 mean = _mm256_set1_ps(job.mean[c]), scale = _mm256_set1_ps(job.scale[c]),
                 shift = _mm256_set1_ps(job.shift);
    const __m256i pick =
        _mm256_add_epi32(_mm256_setr_epi32(0, 4, 8, 12, 0, 4, 8, 12), _mm256_set1_epi32(0x80808000 + c));
    const bool streams = Address(row) % 64 == 0 && width % 16 == 0;
    for (i32 done = 0; done < width; done += 8) {
      const i32 x = lesser(done, width - 8);
      put_eight(row + x, normalize_eight(_mm256_shuffle_epi8(load(pixels + x), pick), mean, scale, shift), streams);
    }
  }
}

// Eight pixels' channel bytes, packed into the start of `bytes`, which has room for 32.
STOKER_AVX2_INLINE void squeeze_eight(const u32* pixels, i32 channels, u8* bytes) {
  __m256i halves = _mm256_shuffle_epi8(load(pixels), both_halves(kShuffles.squeeze[channels]));
  _mm_storeu_si128(reinterpret_cast<__m128i*>(bytes), _mm256_castsi256_si128(halves));
  _mm_storeu_si128(reinterpret_cast<__m128i*>(bytes + 4 * channels), _mm256_extracti128_si256(halves, 1));
}

template <class Out>
STOKER_AVX2 void store_interleaved(const u32* pixels, const RenderJob& job, i32 y) {
  constexpr i32 kPiece = 256;
  const i32 width = job.x.count, channels = job.channels;
  float means[32], scales[32];
  for (i32 i = 0, c = 0; i < 8 * channels; i++, c = c + 1 == channels ? 0 : c + 1)
    means[i] = job.mean[c], scales[i] = job.scale[c];
  const __m256 shift = _mm256_set1_ps(job.shift);
  u8 bytes[4 * kPiece + 32];
  for (i32 done = 0; done < width; done += kPiece) {
    const i32 left = lesser(done, width - 8), count = lesser(kPiece, width - left);
    for (i32 x = 0; x < count; x += 8) squeeze_eight(pixels + left + x, channels, bytes + x * channels);
    Out* row = at<Out>(job.output) + (i64(y) * width + left) * channels;
    if constexpr (sizeof(Out) == 1) {
      memcpy(row, bytes, count * channels);
    } else {
      for (i32 x = 0; x < count; x += 8) {
        for (i32 i = 0, first = lesser(x, count - 8) * channels; i < 8 * channels; i += 8) {
          __m256i values = _mm256_cvtepu8_epi32(_mm_loadl_epi64(reinterpret_cast<const __m128i*>(bytes + first + i)));
          put_eight(row + first + i,
                    normalize_eight(values, _mm256_loadu_ps(means + i), _mm256_loadu_ps(scales + i), shift), false);
        }
      }
    }
  }
}

void store_row(const u32* pixels, const RenderJob& job, i32 y) {
  const bool planar = job.planar && job.output_channels > 1;
  auto write = kPortableRows.store;
  if (job.x.count >= 8 && job.output_channels == job.channels) {
    if (job.output_type == kF32) write = planar ? store_planes<float> : store_interleaved<float>;
    if (job.output_type == kF16) write = planar ? store_planes<Half> : store_interleaved<Half>;
    if (!planar && keeps_values(job)) write = store_interleaved<u8>;
  }
  write(pixels, job, y);
  if (y + 1 == job.y.count) _mm_sfence();
}

}  // namespace

const RowStages kAvx2Rows = {blend_rows, blend_columns, unpack, store_row};

}  // namespace stoker

#endif
