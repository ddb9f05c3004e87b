// The CPU's loops for resampling sound and for finding silence.
#include "_operators/audio/silence.h"
#include "_operators/audio/sinc.h"
#include "audio/lanes.h"
#include "bindings/kernel.h"
#include "image/scratch.h"
#include "instruction_set.h"
#include "tensor/rows.h"

namespace stoker {
namespace {

static_assert(kSincSums == kLaneCount);

// `samples` holds one channel from its sample `origin` on.
void filter_frames(float* __restrict to, const SincJob& job, const float* samples, i64 origin, SincPlace place,
                   i64 count) {
  for (i64 i = 0; i < count; i++, place.advance()) {
    const SincTaps taps(job, place);
    Lanes total{}, values, weights, slopes;
    for (i32 tap = 0; tap < job.taps; tap += kLaneCount) {
      load_lanes(values, samples + (taps.first - origin) + tap);
      load_lanes(weights, taps.weights + tap), load_lanes(slopes, taps.weights + job.taps + tap);
      total += values * (weights + taps.blend * slopes);
    }
    const float sums[] = {total[0], total[1], total[2], total[3], total[4], total[5], total[6], total[7]};
    to[i] = total_of(sums) * job.output_scale;
  }
}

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

Step find_regions(Span<SilenceJob> jobs) {
  return {
      [=](const StepContext& context) { context.parallel_for(jobs.size, 1, [&](i64 i) { find_region(jobs[i]); }); }};
}

}  // namespace

i64 indivisible_elements(const SincJob& job) { return job.channels; }

void compute_range(const SincJob& job, i64 begin, i64 end) {
  thread_local Scratch scratch;
  float results[kSincRun];
  for (i64 first = begin / job.channels, count; first < end / job.channels; first += count) {
    count = lesser(kSincRun - first % kSincRun, end / job.channels - first);
    const SincPlace start(job, first);
    const i64 origin = SincTaps(job, start).first;
    const i64 span = SincTaps(job, SincPlace(job, first + count - 1)).first + job.taps - origin;
    const i64 low = clamp<i64>(-origin, 0, span), high = clamp(job.length - origin, low, span);
    float* samples = scratch.reserve<float>(span);
    std::fill(samples, samples + low, 0.0f), std::fill(samples + high, samples + span, 0.0f);
    for (i64 channel = 0; channel < job.channels; channel++) {
      const Row source{job.source + channel * type_size(job.source_type), job.source_type, job.channels};
      const Row output{job.output + channel * type_size(job.output_type), job.output_type, job.channels};
      convert_row(float_row(samples + low), source.from(origin + low), high - low);
      vectorized([&] {
        const SincJob own = job;
        for (i64 i = low; i < high; i++) samples[i] = samples[i] * own.source_scale + own.source_shift;
        filter_frames(results, own, samples, origin, start, count);
      });
      convert_row(output.from(first), float_row(results), count);
    }
  }
}

// clang-format off
STOKER_BINDINGS(module) {
  {
    using T = SincJob;
    Layout<T>().FIELD(count).FIELD(source).FIELD(output).FIELD(weights).FIELD(length).FIELD(channels).FIELD(step)
        .FIELD(lobes).FIELD(taps).FIELD(source_type).FIELD(output_type).FIELD(source_scale).FIELD(source_shift)
        .FIELD(output_scale).publish(module, "SINC_JOB");
    bind_elements<T>(module, "sinc_resample");
  }
  using T = SilenceJob;
  Layout<T>().FIELD(source).FIELD(begin_output).FIELD(length_output).FIELD(length).FIELD(window).FIELD(ratio)
      .FIELD(reference).FIELD(type).publish(module, "SILENCE_JOB");
  module.def("nonsilent_region", [](nb::handle jobs) { return find_regions(table<T>(jobs)); }, nb::keep_alive<0, 1>());
}
// clang-format on

}  // namespace stoker
