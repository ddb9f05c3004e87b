// A banded matrix applied along one axis: mel filters, or a cosine transform.
#pragma once
#include "_device/portable.h"

namespace stoker {

// A bank is a Band for each output, and then their weights. `weights` counts floats from the bank's start.
struct Band {
  i32 first, count, weights;
};

template <class Value, class Load>
STOKER_SHARED void add_band(Value& total, Address bank, i32 number, Load load) {
  const Band band = at<const Band>(bank)[number];
  const float* weights = at<const float>(bank) + band.weights;
  for (i32 i = 0; i < band.count; i++) total += load(band.first + i) * weights[i];
}

// From (outer, length, inner) to (outer, bands, inner).
struct BankJob {
  i64 count;
  Address source, output, bank;
  i64 length, bands, inner;
};

STOKER_SHARED void compute_element(const BankJob& job, i64 index) {
  const i64 inner = job.inner, row = index / inner, outer = row / job.bands;
  const float* column = at<const float>(job.source) + outer * job.length * inner + (index - row * inner);
  float total = 0;
  add_band(total, job.bank, i32(row - outer * job.bands), [&](i32 i) { return column[i * inner]; });
  at<float>(job.output)[index] = total;
}

}  // namespace stoker
