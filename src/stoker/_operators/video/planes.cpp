#include "_operators/video/planes.h"

#include <cstring>

#include "bindings/kernel.h"
#include "instruction_set.h"

namespace stoker {
namespace {

// Bytes need no shift or limit, which keeps their loops in 16 bits.
template <class Sample>
i16 narrowed(i32 sixteenths, i32 extra_bits) {
  return i16(sizeof(Sample) > 1 ? twelve_bits(sixteenths, extra_bits) : sixteenths);
}

// One row of a chroma plane at full resolution. `blended` has room for a sample on either side.
template <class Sample, class Sum>
void interpolate(const PlanesJob& job, i32 plane, i32 y, Sum* __restrict blended, i16* __restrict row) {
  const Sample* near = plane_row<Sample>(job, plane, y >> job.shift_y);
  const Sample* far = plane_row<Sample>(job, plane, farther_sample(y, job.shift_y, job.height));
  const i64 size = ((job.width - 1) >> job.shift_x) + 1;
  const i32 bits = job.extra_bits;
  if (!job.shift_x) {
    for (i64 x = 0; x < size; x++) row[x] = narrowed<Sample>(12 * near[x] + 4 * far[x], bits);
    return;
  }
  for (i64 x = 0; x < size; x++) blended[x + 1] = Sum(3 * near[x] + far[x]);
  blended[0] = blended[1], blended[size + 1] = blended[size];
  for (i64 x = 0; x < size; x++) {
    row[2 * x] = narrowed<Sample>(3 * blended[x + 1] + blended[x], bits);
    row[2 * x + 1] = narrowed<Sample>(3 * blended[x + 1] + blended[x + 2], bits);
  }
}

#ifdef STOKER_HAS_AVX2
// Gives how many pixels it did. Each half of a vector holds eight, and its stores run on into the next two pixels.
STOKER_AVX2 i32 mix_avx2(const i32* matrix, i16* const* rows, i32 count, u8* output) {
  __m256i first_two[3], third[3], offset[3];
  for (i32 c = 0; c < 3; c++) {
    const i32* row = matrix + 4 * c;
    first_two[c] = _mm256_set1_epi32(i32(u32(u16(row[0])) | u32(u16(row[1])) << 16));
    third[c] = _mm256_set1_epi32(u16(row[2])), offset[c] = _mm256_set1_epi32(row[3]);
  }
  const __m256i order = _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 4, 8, 1, 5, 9, 2, 6, 10, 3, 7, 11, 0, 0, 0, 0));
  const i16 *first_row = rows[0], *second_row = rows[1], *third_row = rows[2];
  i64 x = 0;
  for (; x + 18 <= count; x += 16) {
    const __m256i a = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(first_row + x));
    const __m256i b = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(second_row + x));
    const __m256i c = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(third_row + x));
    __m256i bytes[2];
    for (i32 half = 0; half < 2; half++) {
      const __m256i ab = half ? _mm256_unpackhi_epi16(a, b) : _mm256_unpacklo_epi16(a, b);
      const __m256i cc = half ? _mm256_unpackhi_epi16(c, c) : _mm256_unpacklo_epi16(c, c);
      __m256i sums[3];
      for (i32 i = 0; i < 3; i++) {
        const __m256i sum = _mm256_add_epi32(_mm256_madd_epi16(ab, first_two[i]), _mm256_madd_epi16(cc, third[i]));
        sums[i] = _mm256_srai_epi32(_mm256_add_epi32(sum, offset[i]), kPlanesFractionBits);
      }
      const __m256i packed =
          _mm256_packus_epi16(_mm256_packs_epi32(sums[0], sums[1]), _mm256_packs_epi32(sums[2], sums[2]));
      bytes[half] = _mm256_shuffle_epi8(packed, order);
    }
    u8* to = output + 3 * x;
    _mm_storeu_si128(reinterpret_cast<__m128i*>(to), _mm256_castsi256_si128(bytes[0]));
    _mm_storeu_si128(reinterpret_cast<__m128i*>(to + 12), _mm256_castsi256_si128(bytes[1]));
    _mm_storeu_si128(reinterpret_cast<__m128i*>(to + 24), _mm256_extracti128_si256(bytes[0], 1));
    _mm_storeu_si128(reinterpret_cast<__m128i*>(to + 36), _mm256_extracti128_si256(bytes[1], 1));
  }
  return i32(x);
}
#endif

void mix(const i32* matrix, i16* const* rows, i32 count, u8* output) {
  i64 x = 0;
#ifdef STOKER_HAS_AVX2
  if (instruction_set >= kAvx2) x = mix_avx2(matrix, rows, count, output);
#endif
  const i16 *a = rows[0], *b = rows[1], *c = rows[2];
  u8* __restrict to = output;
  for (; x < count; x++)
    for (i32 i = 0; i < 3; i++) to[3 * x + i] = u8(mixed_channel(matrix + 4 * i, a[x], b[x], c[x]));
}

template <class Sample, class Sum>
void convert_rows(const PlanesJob& shared, i32 top, i32 bottom, u8* output) {
  const i64 room = i64(shared.width) + 3;
  std::vector<Sum> blended(room);
  std::vector<i16> scratch(3 * room);
  vectorized([&] {
    const PlanesJob job = shared;
    i16* const rows[3] = {scratch.data(), scratch.data() + room, scratch.data() + 2 * room};
    for (i32 y = top; y < bottom; y++) {
      const Sample* luma = plane_row<Sample>(job, 0, y);
      i16* __restrict first = rows[0];
      for (i64 x = 0; x < job.width; x++) first[x] = narrowed<Sample>(16 * luma[x], job.extra_bits);
      for (i32 plane = 1; plane < 3; plane++) interpolate<Sample>(job, plane, y, blended.data(), rows[plane]);
      mix(job.matrix, rows, job.width, output + i64(3) * (y - top) * job.width);
    }
  });
}

// Moves converted rows to their places in the upright frame, in the order of the output's addresses.
void place_turned(const PlanesJob& job, const u8* strip, i32 top, i32 bottom) {
  const bool transposes = job.turn & kTransposes;
  const i64 width = job.width, rows = bottom - top;
  const i64 step_x = job.turn & kReversesColumns ? -3 : 3, step_y = job.turn & kReversesRows ? -3 * width : 3 * width;
  const i64 first = step_y < 0 ? job.height - bottom : top;
  const u8* corner = strip + (step_x < 0 ? 3 * (width - 1) : 0) + (step_y < 0 ? 3 * width * (rows - 1) : 0);
  const i64 lines = transposes ? width : rows, length = transposes ? rows : width;
  const i64 across = transposes ? step_x : step_y, along = transposes ? step_y : step_x;
  for (i64 line = 0; line < lines; line++) {
    const u8* from = corner + line * across;
    u8* to = at<u8>(job.output) + 3 * (transposes ? line * job.height + first : (first + line) * width);
    for (i64 i = 0; i < length - 1; i++) std::memcpy(to + 3 * i, from + i * along, 4);  // the next covers the fourth
    std::memcpy(to + 3 * (length - 1), from + (length - 1) * along, 3);
  }
}

}  // namespace

i64 indivisible_elements(const PlanesJob& job) { return job.width; }

void compute_range(const PlanesJob& job, i64 begin, i64 end) {
  if (!job.planes[0] || job.chroma_step != 1) return compute_range<PlanesJob>(job, begin, end);
  const auto convert = job.extra_bits ? convert_rows<u16, i32> : convert_rows<u8, i16>;
  const i32 first = i32(begin / job.width), last = i32(end / job.width);
  if (!job.turn) return convert(job, first, last, at<u8>(job.output) + 3 * begin);
  constexpr i32 kStripRows = 32;  // few enough to stay in the cache
  std::vector<u8> strip(i64(3) * lesser(kStripRows, last - first) * job.width + 1);
  for (i32 top = first; top < last; top += kStripRows) {
    const i32 bottom = lesser(top + kStripRows, last);
    convert(job, top, bottom, strip.data());
    place_turned(job, strip.data(), top, bottom);
  }
}

STOKER_TABLE(PLANES_JOB, PlanesJob, count, output, planes, pitches, width, height, shift_x, shift_y, chroma_step,
             extra_bits, matrix, turn);

STOKER_BINDINGS(module) { bind_elements<PlanesJob>(module, "planes_to_pixels"); }

}  // namespace stoker
