#include "_operators/video/planes.h"

#include "bindings/kernel.h"
#include "instruction_set.h"

namespace stoker {
namespace {

// One row of a chroma plane at full resolution. `blended` has room for a sample on either side.
template <class Sample>
void interpolate(const PlanesJob& job, i32 plane, i32 y, i32* __restrict blended, i32* __restrict row) {
  const Sample* near = plane_row<Sample>(job, plane, y >> job.shift_y);
  const Sample* far = plane_row<Sample>(job, plane, farther_sample(y, job.shift_y, job.height));
  const i32 size = ((job.width - 1) >> job.shift_x) + 1, bits = sizeof(Sample) > 1 ? job.extra_bits : 0;
  if (!job.shift_x) {
    for (i32 x = 0; x < size; x++) row[x] = twelve_bits(12 * near[x] + 4 * far[x], bits);
    return;
  }
  for (i32 x = 0; x < size; x++) blended[x + 1] = 3 * near[x] + far[x];
  blended[0] = blended[1], blended[size + 1] = blended[size];
  for (i64 x = 0; x < size; x++) {
    row[2 * x] = twelve_bits(3 * blended[x + 1] + blended[x], bits);
    row[2 * x + 1] = twelve_bits(3 * blended[x + 1] + blended[x + 2], bits);
  }
}

// Drops the fourth byte of each word.
void pack_portable(const u32* words, i32 begin, i32 end, u8* output) {
  for (i64 x = begin; x < end; x++)
    for (i32 channel = 0; channel < 3; channel++) output[3 * x + channel] = u8(words[x] >> 8 * channel);
}

#ifdef STOKER_HAS_AVX2
STOKER_AVX2 void pack_avx2(const u32* words, i32 count, u8* output) {
  const __m128i order = _mm_setr_epi8(0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, -1, -1, -1, -1);
  i32 x = 0;
  for (; x + 6 <= count; x += 4) {  // a store covers 16 bytes
    const __m128i four = _mm_loadu_si128(reinterpret_cast<const __m128i*>(words + x));
    _mm_storeu_si128(reinterpret_cast<__m128i*>(output + 3 * i64(x)), _mm_shuffle_epi8(four, order));
  }
  pack_portable(words, x, count, output);
}
#endif

void pack(const u32* words, i32 count, u8* output) {
#ifdef STOKER_HAS_AVX2
  if (instruction_set >= kAvx2) return pack_avx2(words, count, output);
#endif
  pack_portable(words, 0, count, output);
}

template <class Sample>
void convert_rows(const PlanesJob& shared, i32 top, i32 bottom) {
  const i64 room = shared.width + 3;
  std::vector<i32> scratch(4 * room);
  vectorized([&] {
    const PlanesJob job = shared;
    const i32 bits = sizeof(Sample) > 1 ? job.extra_bits : 0;
    i32 *blended = scratch.data(), *second = blended + room, *third = second + room;
    u32* __restrict words = reinterpret_cast<u32*>(third + room);
    for (i32 y = top; y < bottom; y++) {
      interpolate<Sample>(job, 1, y, blended, second);
      interpolate<Sample>(job, 2, y, blended, third);
      const Sample* first = plane_row<Sample>(job, 0, y);
      for (i32 x = 0; x < job.width; x++) {
        const i32 a = twelve_bits(16 * first[x], bits), b = second[x], c = third[x];
        words[x] = mixed_channel(job.matrix, a, b, c) | mixed_channel(job.matrix + 4, a, b, c) << 8 |
                   mixed_channel(job.matrix + 8, a, b, c) << 16;
      }
      pack(words, job.width, at<u8>(job.output) + i64(3) * y * job.width);
    }
  });
}

}  // namespace

i64 indivisible_elements(const PlanesJob& job) { return job.width; }

void compute_range(const PlanesJob& job, i64 begin, i64 end) {
  if (!job.planes[0] || job.chroma_step != 1) return compute_range<PlanesJob>(job, begin, end);
  (job.extra_bits ? convert_rows<u16> : convert_rows<u8>)(job, i32(begin / job.width), i32(end / job.width));
}

STOKER_BINDINGS(module) {
  using T = PlanesJob;
  Layout<T> layout;
  layout.FIELD(count).FIELD(output).FIELD(planes).FIELD(pitches).FIELD(width).FIELD(height).FIELD(shift_x);
  layout.FIELD(shift_y).FIELD(chroma_step).FIELD(extra_bits).FIELD(matrix).publish(module, "PLANES_JOB");
  bind_elements<T>(module, "planes_to_pixels");
}

}  // namespace stoker
