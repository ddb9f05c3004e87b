// Resampling with a windowed sinc. All of an output's taps share one phase, so their weights are one row of a table.
#pragma once
#include "_data/convert.h"

namespace stoker {

constexpr i32 kSincPhases = 32, kSincSums = 8, kSincRun = 256;

// From (length, channels) to (count / channels, channels).
struct SincJob {
  i64 count;
  Address source, output;
  Address weights;  // for each phase, `taps` weights and then their slopes towards the next phase
  i64 length, channels;
  double step;
  i32 lobes, taps;  // taps is a multiple of kSincSums
  i32 source_type, output_type;
  float source_scale, source_shift, output_scale;
};

// Where an output frame lies in the input. It is exact at every kSincRun-th frame and a float32 sum in between, since
// DALI's results show that rounding: exact places would put white noise up to 1% of its range away from them.
struct SincPlace {
  i64 anchor;
  float offset, step;

  STOKER_SHARED SincPlace(const SincJob& job, i64 frame) : step(float(job.step)) {
    const double exact = double(frame - frame % kSincRun) * job.step;
    anchor = i64(exact), offset = float(exact - double(anchor));
    for (i32 left = i32(frame % kSincRun); left > 0; left--) advance();
  }

  STOKER_SHARED void advance() { offset += step; }
};

struct SincTaps {
  i64 first;
  const float* weights;
  float blend;

  STOKER_SHARED SincTaps(const SincJob& job, const SincPlace& place) {
    const float phases = place.offset * kSincPhases;
    const u64 whole = u64(i64(phases));
    first = place.anchor + i64(whole / kSincPhases) - job.lobes + 1;
    weights = at<const float>(job.weights) + whole % kSincPhases * 2 * job.taps;
    blend = phases - float(i64(whole));
  }
};

// Terms are added in the order that suits vectors.
STOKER_SHARED float total_of(const float (&sums)[kSincSums]) {
  return ((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7]));
}

STOKER_SHARED void compute_element(const SincJob& job, i64 index) {
  const i64 frame = index / job.channels, channel = index - frame * job.channels;
  const SincTaps taps(job, SincPlace(job, frame));
  float sums[kSincSums] = {};
  for (i32 tap = 0; tap < job.taps; tap += kSincSums) {
    STOKER_UNROLL
    for (i32 i = 0; i < kSincSums; i++) {
      const i64 place = taps.first + tap + i, element = place * job.channels + channel;
      if (place < 0 || place >= job.length) continue;
      const float value = job.source_type == kF32 ? at<const float>(job.source)[element]
                                                  : load_float(job.source, job.source_type, element);
      const float weight = taps.weights[tap + i] + taps.blend * taps.weights[job.taps + tap + i];
      sums[i] += (value * job.source_scale + job.source_shift) * weight;
    }
  }
  store(job.output, job.output_type, index, total_of(sums) * job.output_scale);
}

}  // namespace stoker
