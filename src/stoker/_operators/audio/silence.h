// Finds where a signal's power, summed over a sliding window, reaches a threshold.
#pragma once
#include "_data/convert.h"

namespace stoker {

struct SilenceJob {
  Address source, begin_output, length_output;
  i64 length, window;
  double ratio, reference;  // a reference of 0 stands for the loudest window
  i32 type;
};

// Each stretch starts its sum afresh, so both devices round alike however they share the stretches out.
STOKER_SHARED i64 stretch_length(const SilenceJob& job) { return greater<i64>(job.window, 256); }
STOKER_SHARED i64 stretch_count(const SilenceJob& job) { return ceil_div(job.length, stretch_length(job)); }

// Calls `visit(i, energy)` for the window that ends at each sample of a stretch.
template <class Visit>
STOKER_SHARED void slide_window(const SilenceJob& job, i64 stretch, Visit visit) {
  auto square = [&](i64 i) {
    const double value = job.type == kF32 ? at<const float>(job.source)[i] : load_float(job.source, job.type, i);
    return value * value;
  };
  const i64 begin = stretch * stretch_length(job), end = lesser(begin + stretch_length(job), job.length);
  double energy = 0;
  for (i64 i = greater<i64>(begin - job.window, 0); i < begin; i++) energy += square(i);
  for (i64 i = begin; i < end; i++) {
    energy += square(i) - (i >= job.window ? square(i - job.window) : 0.0);
    visit(i, energy);
  }
}

STOKER_SHARED double least_energy(const SilenceJob& job, double peak) {
  return job.ratio * (job.reference > 0 ? job.reference * double(job.window) : peak);
}

// `first` and `end` bound the samples at which a loud window ends. With none, `end` is 0.
STOKER_SHARED void write_region(const SilenceJob& job, i64 first, i64 end) {
  const i64 begin = end ? greater<i64>(first - job.window + 1, 0) : 0;
  *at<i32>(job.begin_output) = i32(begin);
  *at<i32>(job.length_output) = i32(end - begin);
}

}  // namespace stoker
