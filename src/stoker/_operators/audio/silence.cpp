// The CPU's loop for finding silence.
#include "_operators/audio/silence.h"

#include "bindings/kernel.h"
#include "instruction_set.h"

namespace stoker {
namespace {

constexpr i64 kAtOnce = 4;

// `slide_window`'s highest energies, for whole stretches of floats after the first. Each sum must wait for its last
// addition, so several run side by side.
void find_peaks(const SilenceJob& job, i64 first, double* peaks) {
  const i64 length = stretch_length(job), window = job.window;
  const float* samples = at<const float>(job.source) + first * length;
  auto square = [&](i64 stretch, i64 i) {
    return double(samples[stretch * length + i]) * samples[stretch * length + i];
  };
  double energies[kAtOnce] = {}, highest[kAtOnce] = {};
  for (i64 i = -window; i < 0; i++)
    for (i64 k = 0; k < kAtOnce; k++) energies[k] += square(k, i);
  for (i64 i = 0; i < length; i++)
    for (i64 k = 0; k < kAtOnce; k++)
      highest[k] = greater(highest[k], energies[k] += square(k, i) - square(k, i - window));
  std::copy_n(highest, kAtOnce, peaks);
}

void find_region(const SilenceJob job) {
  std::vector<double> peaks(stretch_count(job));
  for (i64 stretch = 0; stretch < i64(peaks.size());) {
    if (job.type == kF32 && stretch && (stretch + kAtOnce) * stretch_length(job) <= job.length) {
      vectorized([&] { find_peaks(job, stretch, &peaks[stretch]); });
      stretch += kAtOnce;
    } else {
      double own = 0;
      slide_window(job, stretch, [&](i64, double energy) { own = greater(own, energy); });
      peaks[stretch++] = own;
    }
  }
  double peak = 0;
  for (double own : peaks) peak = greater(peak, own);
  // Only the outermost loud stretches need a second look.
  const double least = least_energy(job, peak);
  i64 first = job.length, end = 0, low = 0, high = peaks.size();
  auto note = [&](i64 i, double energy) {
    if (energy >= least) first = lesser(first, i), end = i + 1;
  };
  while (low < high && !(peaks[low] >= least)) low++;
  while (low < high && !(peaks[high - 1] >= least)) high--;
  if (low < high) slide_window(job, low, note), slide_window(job, high - 1, note);
  write_region(job, first, end);
}

}  // namespace

STOKER_TABLE(SILENCE_JOB, SilenceJob, source, begin_output, length_output, length, window, ratio, reference, type);

STOKER_BINDINGS(module) { bind_samples<SilenceJob>(module, "nonsilent_region", find_region, 1); }

}  // namespace stoker
