// The first-order filter that takes a share of each sample from the next.
#pragma once
#include "_data/convert.h"

namespace stoker {

enum SignalBorder : i32 { kSignalZero, kSignalClamp, kSignalReflect };

struct Signal {
  Address source;
  i64 length;
  float coefficient;  // 0 leaves the samples as they are
  i32 border;
};

template <class Real>
STOKER_SHARED Real emphasize(Real value, Real before, float coefficient) {
  return value - coefficient * before;
}

template <class Load>
STOKER_SHARED auto emphasized(const Signal& signal, i64 index, Load load) {
  if (signal.coefficient == 0 || (index == 0 && signal.border == kSignalZero)) return load(index);
  const i64 before = index ? index - 1 : i64(signal.border == kSignalReflect && signal.length > 1);
  return emphasize(load(index), load(before), signal.coefficient);
}

// Over (outer, signal.length, inner).
struct PreemphasisJob {
  i64 count, inner;
  Signal signal;
  Address output;
  i32 source_type, output_type;
};

STOKER_SHARED void compute_element(const PreemphasisJob& job, i64 index) {
  const Address source = job.signal.source;
  const i64 time = job.count == job.signal.length ? index : index / job.inner % job.signal.length;
  auto element = [&](i64 i) { return index + (i - time) * job.inner; };
  if (job.source_type == kF64) {
    const double value = emphasized(job.signal, time, [&](i64 i) { return at<const double>(source)[element(i)]; });
    return store(job.output, job.output_type, index, value);
  }
  const float value =
      emphasized(job.signal, time, [&](i64 i) { return load_float(source, job.source_type, element(i)); });
  store(job.output, job.output_type, index, value);
}

}  // namespace stoker
