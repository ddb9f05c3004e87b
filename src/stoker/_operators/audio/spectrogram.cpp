// The CPU's spectrogram: each lane of a vector holds a different frame, so the transform needs no shuffles.
#include "_operators/audio/spectrogram.h"

#include <array>

#include "_operators/audio/lanes.h"
#include "bindings/kernel.h"
#include "instruction_set.h"
#include "scratch.h"

namespace stoker {
namespace {

struct Group {
  using Value = Lanes;
  Complex<Lanes>* values;

  static void take_root(Lanes& value) {
    for (i32 lane = 0; lane < kLaneCount; lane++) value[lane] = sqrtf(value[lane]);
  }

  template <class Body>
  void each(i32 outer, i32 inner, Body body) const {
    Complex<Lanes>* const frame = values;
    for (i32 i = 0; i < outer; i++)
      for (i32 j = 0; j < inner; j++) body(frame, i, j);
  }
};

void window_frame(float* __restrict row, const SpectrogramJob& job, i64 frame) {
  const i64 start = frame_start(job, frame), count = job.window_length;
  const i64 low = frame < job.frames ? clamp<i64>(1 - start, 0, count) : count;
  const i64 high = clamp<i64>(job.signal.length - start, low, count);
  const float *samples = at<const float>(job.signal.source), *window = at<const float>(job.tables + job.window);
  const float coefficient = job.signal.coefficient;
  for (i64 i = 0; i < low; i++) row[i] = windowed_sample(job, frame, i);
  if (coefficient == 0) {
    for (i64 i = low; i < high; i++) row[i] = samples[start + i] * window[i];
  } else {
    for (i64 i = low; i < high; i++)
      row[i] = emphasize(samples[start + i], samples[start + i - 1], coefficient) * window[i];
  }
  for (i64 i = high; i < count; i++) row[i] = windowed_sample(job, frame, i);
}

#ifdef STOKER_HAS_AVX2
STOKER_AVX2 i64 interleave_avx2(Lanes* to, i64 stride, const float* rows, i64 pitch, i64 count) {
  for (i64 i = 0; i + 4 <= count; i += 4) {
    __m256 r[4];
    for (i32 j = 0; j < 4; j++) r[j] = _mm256_loadu2_m128(rows + (j + 4) * pitch + i, rows + j * pitch + i);
    const __m256 a = _mm256_unpacklo_ps(r[0], r[1]), b = _mm256_unpacklo_ps(r[2], r[3]);
    const __m256 c = _mm256_unpackhi_ps(r[0], r[1]), d = _mm256_unpackhi_ps(r[2], r[3]);
    to[i * stride] = _mm256_shuffle_ps(a, b, 0x44), to[(i + 1) * stride] = _mm256_shuffle_ps(a, b, 0xee);
    to[(i + 2) * stride] = _mm256_shuffle_ps(c, d, 0x44), to[(i + 3) * stride] = _mm256_shuffle_ps(c, d, 0xee);
  }
  return count / 4 * 4;
}
#endif

void interleave(Lanes* to, i64 stride, const float* rows, i64 pitch, i64 count) {
  i64 i = 0;
#ifdef STOKER_HAS_AVX2
  if (instruction_set >= kAvx2) i = interleave_avx2(to, stride, rows, pitch, count);
#endif
  for (; i < count; i++)
    for (i32 lane = 0; lane < kLaneCount; lane++) to[i * stride][lane] = rows[lane * pitch + i];
}

void write_rows(const SpectrogramJob& job, const Group& group, i64 first) {
  const i64 lanes = lesser<i64>(kLaneCount, job.frames - first);
  const i64 row_stride = job.is_time_major ? 1 : job.frames, frame_stride = job.is_time_major ? job.rows : 1;
  float* to = at<float>(job.output) + first * frame_stride;
  for (i32 row = 0; row < job.rows; row++, to += row_stride) {
    Lanes result;
    find_row(result, job, group.values, row);
    if (frame_stride == 1 && lanes == kLaneCount) {
      memcpy(to, &result, sizeof result);
    } else {
      const auto values = bit_cast<std::array<float, kLaneCount>, const Lanes&>(result);
      for (i64 lane = 0; lane < lanes; lane++) to[lane * frame_stride] = values[lane];
    }
  }
}

}  // namespace

i64 indivisible_elements(const SpectrogramJob& job) { return i64(job.nfft) * kLaneCount; }

void compute_range(const SpectrogramJob& shared, i64 begin, i64 end) {
  thread_local Scratch spectra, frames;
  constexpr Address kAlignment = alignof(Complex<Lanes>);
  const Address room = Address(spectra.reserve<Complex<Lanes>>(shared.fft.size + 2));
  const i64 pitch = ceil_div(shared.window_length, 32) * 32 + 16;  // rows start in different sets of the cache
  float* const rows = frames.reserve<float>(pitch * kLaneCount);
  vectorized([&] {
    const SpectrogramJob job = shared;
    const Group group{at<Complex<Lanes>>(ceil_div(room, kAlignment) * kAlignment)};
    const i64 stride = is_packed(job) ? 1 : 2, filled = is_packed(job) ? job.window_length : 0;
    Lanes* const parts = reinterpret_cast<Lanes*>(group.values);
    for (i64 first = begin / job.nfft; first < end / job.nfft; first += kLaneCount) {
      for (i32 lane = 0; lane < kLaneCount; lane++) window_frame(rows + lane * pitch, job, first + lane);
      memset(parts + filled, 0, (2 * i64(job.fft.size) - filled) * sizeof(Lanes));
      interleave(parts, stride, rows, pitch, job.window_length);
      find_spectra(group, job);
      write_rows(job, group, first);
    }
  });
}

void compute_range(const PreemphasisJob& shared, i64 begin, i64 end) {
  const PreemphasisJob job = shared;
  const bool is_plain = job.source_type == kF32 && job.output_type == kF32 && job.signal.coefficient != 0 &&
                        job.count == job.signal.length * job.inner;
  for (; begin < end && !(is_plain && begin >= job.inner); begin++) compute_element(job, begin);
  vectorized([&] {
    const float *from = at<const float>(job.signal.source), coefficient = job.signal.coefficient;
    float* __restrict to = at<float>(job.output);
    const float* before = from - job.inner;
    for (i64 i = begin, stop = end; i < stop; i++) to[i] = emphasize(from[i], before[i], coefficient);
  });
}

STOKER_TABLE(SIGNAL, Signal, source, length, coefficient, border);
STOKER_TABLE(PREEMPHASIS_JOB, PreemphasisJob, count, inner, signal, output, source_type, output_type);
STOKER_TABLE(FFT, Fft, points, size, passes, twiddles, chirp, response, radices);
STOKER_TABLE(SPECTROGRAM_JOB, SpectrogramJob, count, signal, output, tables, bank, scratch, frames, step, fft, window,
             places, unpacking, nfft, window_length, lead, reflects, power, rows, is_time_major, tiles, group_shift);

STOKER_BINDINGS(module) {
  bind_elements<PreemphasisJob>(module, "preemphasis");
  bind_elements<SpectrogramJob>(module, "spectrogram");
}

}  // namespace stoker
