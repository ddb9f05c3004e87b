// The CPU's loops for resampling sound. They work on eight frames at a time, and add in the order of sinc.h.
#include "_operators/audio/sinc.h"

#include "_operators/audio/lanes.h"
#include "bindings/kernel.h"
#include "instruction_set.h"
#include "rows.h"
#include "scratch.h"

namespace stoker {
namespace {

static_assert(kSincSums == kLaneCount);

// Lane i of `totals` is the sum of the lanes of sums[i].
void add_across(Lanes& totals, const Lanes (&sums)[kLaneCount]) {
  Lanes fours[4], twos[2];
#pragma GCC unroll 4
  for (i32 i = 0; i < 4; i++) {
    const Lanes a = sums[i], b = sums[i + 4];
    fours[i] =
        Lanes{a[0], a[1], a[2], a[3], b[0], b[1], b[2], b[3]} + Lanes{a[4], a[5], a[6], a[7], b[4], b[5], b[6], b[7]};
  }
#pragma GCC unroll 2
  for (i32 i = 0; i < 2; i++) {
    const Lanes a = fours[2 * i], b = fours[2 * i + 1];
    twos[i] =
        Lanes{a[0], a[1], b[0], b[1], a[4], a[5], b[4], b[5]} + Lanes{a[2], a[3], b[2], b[3], a[6], a[7], b[6], b[7]};
  }
  const Lanes a = twos[0], b = twos[1];
  totals =
      Lanes{a[0], a[2], b[0], b[2], a[4], a[6], b[4], b[6]} + Lanes{a[1], a[3], b[1], b[3], a[5], a[7], b[5], b[7]};
}

// Frames that are a whole period apart share their weights. `count` is a multiple of eight periods' frames, and
// `samples` starts at the first input of a period's first frame.
void filter_periods(float* __restrict to, const SincJob job, const float* samples, i64 count) {
  const i64 whole_step = job.period / job.phases, row_step = job.period % job.phases;
  for (i64 start = 0; start < count; start += kLaneCount * job.phases, samples += (kLaneCount - 1) * job.period) {
    for (i64 frame = 0, row = 0; frame < job.phases; frame++) {
      const float* row_weights = at<const float>(job.weights) + row * job.taps;
      Lanes sums[kLaneCount] = {}, totals;
      for (i64 tap = 0; tap < job.taps; tap += kLaneCount) {
        Lanes weights, values;
        load_lanes(weights, row_weights + tap);
#pragma GCC unroll 8
        for (i32 i = 0; i < kLaneCount; i++)
          load_lanes(values, samples + i * job.period + tap), sums[i] += values * weights;
      }
      add_across(totals, sums);
      totals *= job.output_scale;
      if (job.phases == 1) {
        memcpy(to + start, &totals, sizeof totals);
      } else {
#pragma GCC unroll 8
        for (i32 i = 0; i < kLaneCount; i++) to[start + i * job.phases + frame] = totals[i];
      }
      row += row_step, samples += whole_step + (row >= job.phases), row -= row >= job.phases ? job.phases : 0;
    }
  }
}

// `samples` starts at the first input of frame `first`. Writes up to a multiple of eight frames.
void filter_blended(float* __restrict to, const SincJob job, const float* samples, i64 first, i64 count) {
  const i64 origin = SincTaps(job, first).first;
  for (i64 start = 0; start < count; start += kLaneCount) {
    Lanes sums[kLaneCount], totals;
#pragma GCC unroll 8
    for (i32 i = 0; i < kLaneCount; i++) {
      const SincTaps taps(job, first + lesser(start + i, count - 1));
      const float *inputs = samples + (taps.first - origin), *next_weights = taps.weights + job.taps;
      Lanes sum{}, next_sum{}, values, weights;
      for (i64 tap = 0; tap < job.taps; tap += kLaneCount) {
        load_lanes(values, inputs + tap);
        load_lanes(weights, taps.weights + tap), sum += values * weights;
        load_lanes(weights, next_weights + tap), next_sum += values * weights;
      }
      sums[i] = sum + taps.blend * (next_sum - sum);
    }
    add_across(totals, sums);
    totals *= job.output_scale;
    memcpy(to + start, &totals, sizeof totals);
  }
}

// `count` inputs of one channel from `first` on, as floats, with zeros beyond the clip's ends.
const float* read_span(const SincJob& job, i64 channel, i64 first, i64 count) {
  if (is_plain_span(job, first, count)) return at<const float>(job.source) + first;
  thread_local Scratch scratch;
  float* samples = scratch.reserve<float>(count);
  const i64 low = clamp<i64>(-first, 0, count), high = clamp(job.length - first, low, count);
  std::fill(samples, samples + low, 0.0f), std::fill(samples + high, samples + count, 0.0f);
  const Row source{job.source + channel * type_size(job.source_type), job.source_type, job.channels};
  convert_row(float_row(samples + low), source.from(first + low), high - low);
  vectorized([&] {
    const float scale = job.source_scale, shift = job.source_shift;
    for (i64 i = low; i < high; i++) samples[i] = samples[i] * scale + shift;
  });
  return samples;
}

i64 frames_at_once(const SincJob& job) { return kLaneCount * (job.period ? job.phases : 1); }

}  // namespace

i64 indivisible_elements(const SincTableJob& job) { return job.taps; }

void compute_range(const SincTableJob& shared, i64 begin, i64 end) {
  const SincTableJob job = shared;
  for (i64 row = begin / job.taps; row < end / job.taps; row++) {
    for (i64 tap = 0; tap < job.taps; tap++) at<float>(job.output)[row * job.taps + tap] = sinc_weight(job, row, tap);
  }
}

i64 indivisible_elements(const SincJob& job) { return job.channels * frames_at_once(job); }

void compute_range(const SincJob& job, i64 begin, i64 end) {
  thread_local Scratch scratch;
  const i64 group = frames_at_once(job), run = ceil_div<i64>(1024, group) * group;
  float* results = scratch.reserve<float>(run);
  for (i64 first = begin / job.channels; first < end / job.channels; first += run) {
    const i64 count = lesser(run, end / job.channels - first);
    const i64 computed = job.period ? ceil_div(count, group) * group : count;
    const i64 origin = SincTaps(job, first).first, span = SincTaps(job, first + computed - 1).first + job.taps - origin;
    for (i64 channel = 0; channel < job.channels; channel++) {
      const float* samples = read_span(job, channel, origin, span);
      if (job.period) vectorized([&] { filter_periods(results, job, samples, computed); });
      if (!job.period) vectorized([&] { filter_blended(results, job, samples, first, count); });
      const Row output{job.output + channel * type_size(job.output_type), job.output_type, job.channels};
      convert_row(output.from(first), float_row(results), count);
    }
  }
}

STOKER_TABLE(SINC_TABLE_JOB, SincTableJob, count, output, curve, curve_length, phases, taps, spacing, gain);
STOKER_TABLE(SINC_JOB, SincJob, count, source, output, weights, length, channels, phases, taps, period, step,
             source_type, output_type, source_scale, source_shift, output_scale);

STOKER_BINDINGS(module) {
  bind_elements<SincTableJob>(module, "sinc_table");
  bind_elements<SincJob>(module, "sinc_resample");
}

}  // namespace stoker
