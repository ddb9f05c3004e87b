// The CPU's loop for finding silence.
#include "_operators/audio/silence.h"

#include "bindings/kernel.h"

namespace stoker {
namespace {

void find_region(const SilenceJob job) {
  std::vector<double> peaks(stretch_count(job));
  double peak = 0;
  for (size_t stretch = 0; stretch < peaks.size(); stretch++) {
    double own = 0;
    slide_window(job, stretch, [&](i64, double energy) { own = greater(own, energy); });
    peak = greater(peak, peaks[stretch] = own);
  }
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
