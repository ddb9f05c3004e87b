// jpeg_distortion.h, an image at a time. With AVX2, the way back is the decoder's.
#include "_operators/filters/jpeg_distortion.h"

#include <algorithm>

#include "_operators/image/jpeg/avx2/stages.h"
#include "avx2.h"
#include "bindings/kernel.h"
#include "scratch.h"

namespace stoker {
namespace filters {
namespace {

#ifdef STOKER_HAS_AVX2
using Lanes = i32 __attribute__((vector_size(32)));

STOKER_AVX2_INLINE void transpose(Lanes* rows) {
  __m256i a[8], b[8];
  for (i32 i = 0; i < 8; i += 2) {
    a[i] = _mm256_unpacklo_epi32(__m256i(rows[i]), __m256i(rows[i + 1]));
    a[i + 1] = _mm256_unpackhi_epi32(__m256i(rows[i]), __m256i(rows[i + 1]));
  }
  for (i32 i = 0; i < 4; i++) {
    const i32 from = i / 2 * 4 + i % 2;
    b[2 * i] = _mm256_unpacklo_epi64(a[from], a[from + 2]), b[2 * i + 1] = _mm256_unpackhi_epi64(a[from], a[from + 2]);
  }
  for (i32 i = 0; i < 4; i++) {
    rows[i] = Lanes(_mm256_permute2x128_si256(b[i], b[i + 4], 0x20));
    rows[i + 4] = Lanes(_mm256_permute2x128_si256(b[i], b[i + 4], 0x31));
  }
}

struct Steps {
  Quantization inverse;
  float reciprocals[64];

  explicit Steps(const i32* steps) {
    for (i32 i = 0; i < kPairValues; i++) inverse.step[i] = i16(steps[i / 16 * 8 + i % 8]), inverse.largest[i] = 0x7fff;
    for (i32 i = 0; i < 64; i++) reciprocals[i] = reciprocal_of(steps[i]);
  }
};

// Takes a row of blocks there and back, in place. An odd block's partner spills into the next row of `samples`, so
// the decoder writes to `spare`.
STOKER_AVX2 void requantize(u8* samples, i32 blocks, const Steps& steps, i16* coefficients, u8* spare) {
  const i64 pitch = 8 * blocks;
  for (i32 block = 0; block < blocks; block++) {
    Lanes rows[8];
    for (i32 i = 0; i < 8; i++)
      rows[i] = Lanes(_mm256_cvtepu8_epi32(_mm_loadu_si64(samples + i * pitch + 8 * block))) - 128;
    transpose(rows);
    forward_dct_8<true>(rows, 1);
    transpose(rows);
    forward_dct_8<false>(rows, 1);
    i16 levels[64];
    for (i32 i = 0; i < 64; i++) levels[i] = i16(quantize(reinterpret_cast<i32*>(rows)[i], steps.reciprocals[i]));
    for (i32 i = 0; i < 8; i++)
      memcpy(coefficients + block / 2 * kPairValues + block % 2 * 8 + 16 * i, levels + 8 * i, 16);
  }
  transform_blocks(coefficients, blocks, steps.inverse, spare, pitch + 8);
  for (i32 i = 0; i < 8; i++) memcpy(samples + i * pitch, spare + i * (pitch + 8), pitch);
}

STOKER_AVX2 void convert_row(const u8* rgb, i64 width, i64 padded, u8* __restrict luma, u8* __restrict blue,
                             u8* __restrict red) {
  for (i64 x = 0; x < width; x++) {
    const i32 r = rgb[3 * x], g = rgb[3 * x + 1], b = rgb[3 * x + 2];
    luma[x] = u8(component_of(r, g, b, 0)), blue[x] = u8(component_of(r, g, b, 1)),
    red[x] = u8(component_of(r, g, b, 2));
  }
  for (u8* row : {luma, blue, red}) std::fill(row + width, row + padded, row[width - 1]);
}

STOKER_AVX2 void halve_rows(const u8* upper, const u8* lower, i64 count, u8* __restrict halved) {
  u8 parity = 0;
  for (i64 x = 0; x < count; x++, parity++)
    halved[x] = u8(average_of(upper[2 * x] + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1], parity));
}

void distort_with_avx2(const Distortion& job) {
  ScanLayout layout{};
  layout.planes = 3;
  for (i32 c = 0; c < 3; c++) layout.plane[c] = job.plane(c);
  auto row_of = [&](i32 c, i32 y) { return const_cast<u8*>(layout.plane[c].address(y, 0)); };
  const i64 padded = 8 * layout.plane[0].blocks_across, pitch = 3 * i64(job.width);
  const Steps luma(at<const i32>(job.steps)), chroma(at<const i32>(job.steps) + 64);
  std::vector<i16> coefficients(8 * padded);
  std::vector<u8> spare(8 * (padded + 8));
  for (i32 top = 0; top < job.height; top += 16) {
    for (i32 y = top; y < top + 16; y += 2) {
      for (i32 i = 0; i < 2; i++) {
        const u8* rgb = at<const u8>(job.source) + lesser(y + i, job.height - 1) * pitch;
        convert_row(rgb, job.width, padded, row_of(0, y + i), &spare[i * padded], &spare[(2 + i) * padded]);
      }
      for (i32 c = 1; c < 3; c++) {
        halve_rows(&spare[(2 * c - 2) * padded], &spare[(2 * c - 1) * padded], padded / 2, row_of(c, y / 2));
        if (y >= job.height) memcpy(row_of(c, y / 2), row_of(c, y / 2 - 1), padded / 2);
      }
    }
    for (i32 y : {top, top + 8}) requantize(row_of(0, y), padded / 8, luma, coefficients.data(), spare.data());
    for (i32 c : {1, 2}) requantize(row_of(c, top / 2), padded / 16, chroma, coefficients.data(), spare.data());
  }
  for (i32 top = 0; top < job.height; top += 16) {
    Region band{};
    band.top = top, band.height = lesser(16, job.height - top), band.width = job.width;
    const auto [pixels, band_pitch] = convert_planes(layout, band, true, kRgb);
    memcpy(at<u8>(job.output) + top * pitch, pixels, band.height * band_pitch);
  }
}
#endif

}  // namespace

i64 indivisible_elements(const DistortionJob<kRestore>& job) { return job.count; }

void compute_range(const DistortionJob<kRestore>& shared, i64, i64) {
  thread_local Scratch memory;
  Distortion job = shared;
  job.samples = Address(memory.reserve(6 * 64 * job.units()));
#ifdef STOKER_HAS_AVX2
  if (instruction_set >= kAvx2) return distort_with_avx2(job);
#endif
  stoker::compute_range<DistortionJob<kQuantize>>({job}, 0, 6 * job.units());
  stoker::compute_range<DistortionJob<kRestore>>({job}, 0, job.count);
}

}  // namespace filters

STOKER_TABLE(JPEG_DISTORTION_JOB, filters::Distortion, count, source, output, samples, steps, height, width);

STOKER_BINDINGS(module) { bind_elements<filters::DistortionJob<filters::kRestore>>(module, "distort_as_jpeg"); }

}  // namespace stoker
