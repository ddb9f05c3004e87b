// Plane::upsampled and ycbcr_to_rgb of pixels.h, a row at a time.
#include "_operators/image/jpeg/avx2/stages.h"
#include "avx2.h"
#include "scratch.h"

#ifdef STOKER_HAS_AVX2

namespace stoker {
namespace {

STOKER_AVX2_INLINE __m256i load_words(const u8* bytes) { return _mm256_cvtepu8_epi16(load_half(bytes)); }
STOKER_AVX2_INLINE __m256i triple(__m256i value) { return _mm256_add_epi16(value, _mm256_add_epi16(value, value)); }

// `row` and `sums` have room for the region's width and a vector or two more.
STOKER_AVX2 const u8* upsample_row(const Plane& plane, i32 y, Region region, u8* row, i16* sums) {
  if (plane.zoom_x * plane.zoom_y == 1) return plane.address(y, region.left);
  if (plane.zoom_x != 2 || !plane.interpolates()) {
    for (i32 x = 0; x < region.width; x++) row[x] = u8(plane.upsampled(y, region.left + x));
    return row;
  }
  // One neighbour on each side, where the plane has it. Elsewhere it is the image's edge, or outside the region.
  const i32 first = region.left / 2, count = (region.left + region.width - 1) / 2 + 1 - first;
  const i32 begin = greater(first - 1, plane.left),
            end = lesser(first + count + 1, lesser(plane.width, plane.left + 8 * plane.blocks_across));
  const u8* near = plane.address(y / plane.zoom_y, begin);
  const u8* far = plane.zoom_y == 1 ? near : plane.address(clamp(y / 2 + (y & 1) * 2 - 1, 0, plane.height - 1), begin);
  i16* known = sums + 1 + begin - first;
  for (i32 i = 0; i < end - begin; i += 16)
    put(known + i, _mm256_add_epi16(triple(load_words(near + i)), load_words(far + i)));
  sums[0] = known[0], sums[count + 1] = known[end - begin - 1];

  const __m256i even_bias = _mm256_set1_epi16(plane.zoom_y == 1 ? 4 : 8),
                odd_bias = _mm256_set1_epi16(plane.zoom_y == 1 ? 8 : 7);
  for (i32 i = 0; i < count; i += 16) {
    const __m256i middle = triple(load(sums + i + 1));
    const __m256i even = _mm256_srli_epi16(_mm256_add_epi16(_mm256_add_epi16(middle, even_bias), load(sums + i)), 4);
    const __m256i odd = _mm256_srli_epi16(_mm256_add_epi16(_mm256_add_epi16(middle, odd_bias), load(sums + i + 2)), 4);
    put(row + 2 * i, _mm256_or_si256(even, _mm256_slli_epi16(odd, 8)));
  }
  return row + region.left % 2;
}

// (factor * value + 32768) >> 16, given twice the value.
STOKER_AVX2_INLINE __m256i scaled(__m256i doubled, i16 factor) {
  return _mm256_srai_epi16(
      _mm256_add_epi16(_mm256_mulhi_epi16(doubled, _mm256_set1_epi16(factor)), _mm256_set1_epi16(1)), 1);
}

STOKER_AVX2_INLINE __m256i green_offset(__m256i pairs) {
  return _mm256_srai_epi32(_mm256_add_epi32(_mm256_madd_epi16(pairs, pair_of(-22554, 18734)), _mm256_set1_epi32(32768)),
                           16);
}

// Writes a little past the row, which the next row or the slack takes.
STOKER_AVX2 void write_row(const u8* const* rows, i32 width, bool converts, bool swaps, u8* output) {
  const u8 *first = rows[0], *second = rows[1], *third = rows[2];
  const __m256i squeeze =
      _mm256_broadcastsi128_si256(swaps ? _mm_setr_epi8(1, 2, 0, 5, 6, 4, 9, 10, 8, 13, 14, 12, 0, 0, 0, 0)
                                        : _mm_setr_epi8(0, 2, 1, 4, 6, 5, 8, 10, 9, 12, 14, 13, 0, 0, 0, 0));
  const __m256i zip_halves =
      _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 8, 1, 9, 2, 10, 3, 11, 4, 12, 5, 13, 6, 14, 7, 15));
  for (i32 x = 0; x < width; x += 16, output += 48) {
    __m256i red = load_words(first + x), green = load_words(second + x), blue = load_words(third + x);
    if (converts) {
      const __m256i luma = red, cb = _mm256_sub_epi16(green, _mm256_set1_epi16(128)),
                    cr = _mm256_sub_epi16(blue, _mm256_set1_epi16(128));
      const __m256i cb2 = _mm256_add_epi16(cb, cb);
      red = _mm256_add_epi16(_mm256_add_epi16(luma, cr), scaled(_mm256_add_epi16(cr, cr), 91881 - 65536));
      blue = _mm256_add_epi16(_mm256_add_epi16(luma, cb2), scaled(cb2, 116130 - 2 * 65536));
      green = _mm256_add_epi16(
          _mm256_sub_epi16(luma, cr),
          _mm256_packs_epi32(green_offset(_mm256_unpacklo_epi16(cb, cr)), green_offset(_mm256_unpackhi_epi16(cb, cr))));
    }
    const __m256i red_blue = _mm256_shuffle_epi8(_mm256_packus_epi16(red, blue), zip_halves);
    green = _mm256_min_epi16(_mm256_max_epi16(green, _mm256_setzero_si256()), _mm256_set1_epi16(255));
    const __m256i low = _mm256_shuffle_epi8(_mm256_unpacklo_epi16(red_blue, green), squeeze);
    const __m256i high = _mm256_shuffle_epi8(_mm256_unpackhi_epi16(red_blue, green), squeeze);
    put_half(output, _mm256_castsi256_si128(low));
    put_half(output + 12, _mm256_castsi256_si128(high));
    put_half(output + 24, _mm256_extracti128_si256(low, 1));
    put_half(output + 36, _mm256_extracti128_si256(high, 1));
  }
}

}  // namespace

Pixels convert_planes(const ScanLayout& layout, Region region, bool is_ycbcr, i32 format) {
  thread_local Scratch pixel_memory, row_memory[3], sum_memory;
  const i64 pitch = i64(region.width) * (format == kGray ? 1 : 3), room = region.width + 64;
  u8* pixels = pixel_memory.reserve(pitch * region.height);
  u8* spare[3] = {row_memory[0].reserve(room), row_memory[1].reserve(room), row_memory[2].reserve(room)};
  i16* sums = sum_memory.reserve<i16>(room);
  for (i32 y = 0; y < region.height; y++) {
    const u8* rows[3] = {};
    for (i32 c = 0; c < 3; c++)
      rows[c] = c < layout.planes ? upsample_row(layout.plane[c], region.top + y, region, spare[c], sums) : rows[0];
    if (format == kGray) {
      memcpy(pixels + y * pitch, rows[0], pitch);
    } else {
      write_row(rows, region.width, is_ycbcr && layout.planes == 3, format == kBgr, pixels + y * pitch);
    }
  }
  return {pixels, pitch};
}

}  // namespace stoker

#endif
