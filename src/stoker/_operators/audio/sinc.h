// Resampling with a windowed sinc. All of an output's taps share one phase, so their weights are one row of a table.
#pragma once
#include "_data/convert.h"

namespace stoker {

constexpr i32 kSincSums = 8;

// Fills the table for one ratio of rates: row r is for an output that lies r / phases past an input sample.
struct SincTableJob {
  i64 count;
  Address output;
  Address curve;  // the filter from its centre outwards, ending in two zeros
  i64 curve_length, phases, taps;
  double spacing;  // entries of the curve for each input sample
  float gain;
};

STOKER_SHARED float sinc_weight(const SincTableJob& job, i64 row, i64 tap) {
  const double offset = double(tap + 1 - job.taps / 2) - double(row) / double(job.phases);
  const double place = lesser(fabs(offset) * job.spacing, double(job.curve_length - 2));
  const float* pair = at<const float>(job.curve) + i32(place);
  return (pair[0] + float(place - double(i32(place))) * (pair[1] - pair[0])) * job.gain;
}

STOKER_SHARED void compute_element(const SincTableJob& job, i64 index) {
  at<float>(job.output)[index] = sinc_weight(job, index / job.taps, index % job.taps);
}

// From (length, channels) to (count / channels, channels).
struct SincJob {
  i64 count;
  Address source, output;
  Address weights;  // phases + 1 rows of `taps`, which is a multiple of kSincSums
  i64 length, channels, phases, taps;
  // If not 0, `phases` outputs take exactly this many inputs, and each has a row of its own. Otherwise two are blended.
  i64 period;
  double step;
  i32 source_type, output_type;
  float source_scale, source_shift, output_scale;
};

// The inputs and weights of one output frame.
struct SincTaps {
  i64 first;
  const float* weights;
  float blend;  // the next row's share

  STOKER_SHARED SincTaps(const SincJob& job, i64 frame) {
    i64 whole, row;
    if (job.period) {
      whole = frame * job.period / job.phases, row = frame * job.period - whole * job.phases, blend = 0;
    } else {
      constexpr i64 kBits = 24, kOne = 1 << kBits;
      const i64 place = i64(double(frame) * (job.step * kOne)), phase = (place & (kOne - 1)) * job.phases;
      whole = place >> kBits, row = phase >> kBits, blend = float(i32(phase & (kOne - 1))) * (1.0f / kOne);
    }
    first = whole + 1 - (job.taps >> 1), weights = at<const float>(job.weights) + row * job.taps;
  }
};

// Aligned, so that a GPU's thread, whose neighbours read other rows, loads four weights at a time.
struct alignas(16) SincWeights {
  float values[kSincSums];
};

// Terms are added in the order that suits vectors. `read(tap)` gives an input.
template <bool kBlends, class Read>
STOKER_SHARED float filter_frame(const SincTaps& taps, i64 count, Read read) {
  float sums[kSincSums] = {}, next_sums[kSincSums] = {};
  for (i64 tap = 0; tap < count; tap += kSincSums) {
    const SincWeights row = *reinterpret_cast<const SincWeights*>(taps.weights + tap);
    const SincWeights next_row = *reinterpret_cast<const SincWeights*>(taps.weights + count + tap);
    STOKER_UNROLL
    for (i32 i = 0; i < kSincSums; i++) {
      const float value = read(tap + i);
      sums[i] += value * row.values[i];
      if constexpr (kBlends) next_sums[i] += value * next_row.values[i];
    }
  }
  if constexpr (kBlends) {
    STOKER_UNROLL
    for (i32 i = 0; i < kSincSums; i++) sums[i] += taps.blend * (next_sums[i] - sums[i]);
  }
  return ((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7]));
}

// Whether `count` inputs from `first` on can be used as they are stored.
STOKER_SHARED bool is_plain_span(const SincJob& job, i64 first, i64 count) {
  return job.source_type == kF32 && job.channels == 1 && job.source_scale == 1 && job.source_shift == 0 && first >= 0 &&
         first + count <= job.length;
}

STOKER_SHARED void compute_element(const SincJob& job, i64 index) {
  const i64 frame = index / job.channels, channel = index - frame * job.channels;
  const SincTaps taps(job, frame);
  auto filter = [&](auto read) {
    return job.period ? filter_frame<false>(taps, job.taps, read) : filter_frame<true>(taps, job.taps, read);
  };
  const float* stored = at<const float>(job.source);
  auto read_plain = [&](i64 tap) { return stored[taps.first + tap]; };
  auto read_any = [&](i64 tap) {
    const i64 place = taps.first + tap, element = place * job.channels + channel;
    if (place < 0 || place >= job.length) return 0.0f;
    const float value = job.source_type == kF32 ? stored[element] : load_float(job.source, job.source_type, element);
    return value * job.source_scale + job.source_shift;
  };
  const float total = is_plain_span(job, taps.first, job.taps) ? filter(read_plain) : filter(read_any);
  store(job.output, job.output_type, index, total * job.output_scale);
}

}  // namespace stoker
