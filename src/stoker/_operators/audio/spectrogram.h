// From a waveform to its spectrogram in one pass, with optional pre-emphasis before and mel filters after.
#pragma once
#include "_operators/audio/bank.h"
#include "_operators/audio/fft.h"
#include "_operators/audio/preemphasis.h"

namespace stoker {

struct SpectrogramJob {
  i64 count;  // frames times nfft: a measure of the work
  Signal signal;
  Address output, tables, bank;
  Address scratch;  // on the GPU, room for each tile's frame if shared memory is too small
  i64 frames, step;
  Fft fft;
  i32 window, places, unpacking;  // offsets from `tables`
  i32 nfft, window_length, lead, reflects, power;
  i32 rows, is_time_major;
  i32 tiles, group_shift;  // on the GPU, a block takes 2**group_shift frames at a time
};

// An even nfft takes a transform of half the length, with two samples in each complex number.
STOKER_SHARED bool is_packed(const SpectrogramJob& job) { return job.nfft != job.fft.points; }

STOKER_SHARED i64 frame_start(const SpectrogramJob& job, i64 frame) { return frame * job.step - job.lead; }

STOKER_SHARED float windowed_sample(const SpectrogramJob& job, i64 frame, i32 i) {
  if (frame >= job.frames || i >= job.window_length) return 0;
  const i64 length = job.signal.length;
  i64 index = frame_start(job, frame) + i;
  if (index < 0 || index >= length) {
    if (!job.reflects) return 0;
    const i64 period = greater<i64>(2 * length - 2, 1);
    index = (index < 0 ? -index : index) % period;
    if (index >= length) index = period - index;
  }
  const float* samples = at<const float>(job.signal.source);
  return emphasized(job.signal, index, [&](i64 j) { return samples[j]; }) * at<const float>(job.tables + job.window)[i];
}

// Leaves frequency k's power or magnitude in the real part of frame[places[k]]. Frames have room for size + 1 values.
template <class Team>
STOKER_SHARED void find_spectra(const Team& team, const SpectrogramJob& job) {
  fourier_transform(team, job.fft, job.tables);
  const i32* places = at<const i32>(job.tables + job.places);
  const Twiddle* unpacking = at<const Twiddle>(job.tables + job.unpacking);
  const i32 points = job.fft.points;
  const bool takes_root = job.power == 1;
  auto measure = [&](auto& target, const auto& value) {
    target.re = value.re * value.re + value.im * value.im;
    if (takes_root) Team::take_root(target.re);
  };
  if (!is_packed(job)) {
    return team.each(1, points / 2 + 1, [&](auto frame, i32, i32 k) { measure(frame[places[k]], frame[places[k]]); });
  }
  team.each(1, points / 2 + 1, [&](auto frame, i32, i32 k) {
    const auto low = frame[places[k]], high = frame[places[k ? points - k : 0]].conjugate();
    const auto even = low + high, odd = (low - high).over_i() * unpacking[k];  // the window has the factor of a half
    measure(frame[places[k]], even + odd);
    measure(frame[places[points - k]], even - odd);
  });
}

template <class Value, class Frame>
STOKER_SHARED void find_row(Value& result, const SpectrogramJob& job, Frame frame, i32 row) {
  const i32* places = at<const i32>(job.tables + job.places);
  result = job.bank ? Value{} : frame[places[row]].re;
  if (job.bank) add_band(result, job.bank, row, [&](i32 k) -> const Value& { return frame[places[k]].re; });
}

}  // namespace stoker
