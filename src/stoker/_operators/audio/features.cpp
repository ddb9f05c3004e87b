// The CPU's loops for filter banks and decibels.
#include "_operators/audio/bank.h"
#include "_operators/audio/decibels.h"
#include "_operators/audio/lanes.h"
#include "bindings/kernel.h"
#include "instruction_set.h"

namespace stoker {
namespace {

// One band of one slab, along the inner axis.
void blend_rows(const BankJob& job, i64 row) {
  const i64 inner = job.inner;
  const Band band = at<const Band>(job.bank)[row % job.bands];
  const float* from = at<const float>(job.source) + (row / job.bands * job.length + band.first) * inner;
  float* __restrict to = at<float>(job.output) + row * inner;
  memset(to, 0, inner * sizeof(float));
  for (i32 k = 0; k < band.count; k++, from += inner) {
    const float weight = at<const float>(job.bank)[band.weights + k];
    for (i64 i = 0; i < inner; i++) to[i] += from[i] * weight;
  }
}

// With no inner axis, the lanes take neighbouring slabs.
void blend_columns(const BankJob& job, i64 first, i64 last, float* columns) {
  for (; first < last; first += kLaneCount) {
    const i64 lanes = lesser<i64>(kLaneCount, last - first), length = job.length;
    const float* from = at<const float>(job.source) + first * length;
    for (i64 lane = 0; lane < lanes; lane++)
      for (i64 k = 0; k < length; k++) columns[k * kLaneCount + lane] = from[lane * length + k];
    for (i32 band = 0; band < job.bands; band++) {
      Lanes total{}, column;
      add_band(total, job.bank, band, [&](i32 k) -> const Lanes& {
        load_lanes(column, columns + k * kLaneCount);
        return column;
      });
      float totals[kLaneCount];
      memcpy(totals, &total, sizeof total);
      for (i64 lane = 0; lane < lanes; lane++) at<float>(job.output)[(first + lane) * job.bands + band] = totals[lane];
    }
  }
}

void find_peak(DecibelJob& job) {
  vectorized([&] {
    const float* values = at<const float>(job.source);
    i32 peak = 0;
    for (i64 i = 0, count = job.count; i < count; i++) peak = greater(peak, peak_bits(values[i]));
    job.reference = bit_cast<float>(peak);
  });
}

}  // namespace

i64 indivisible_elements(const BankJob& job) { return job.inner > 1 ? job.inner : job.bands; }

void compute_range(const BankJob& job, i64 begin, i64 end) {
  std::vector<float> columns(job.inner > 1 ? 0 : job.length * kLaneCount);
  vectorized([&] {
    if (job.inner == 1) return blend_columns(BankJob(job), begin / job.bands, end / job.bands, columns.data());
    for (i64 row = begin / job.inner; row < end / job.inner; row++) blend_rows(job, row);
  });
}

void compute_range(const DecibelJob& shared, i64 begin, i64 end) {
  vectorized([&] {
    const DecibelJob job = shared;
    for (i64 i = begin, stop = end; i < stop; i++) compute_element(job, i);
  });
}

STOKER_TABLE(BANK_JOB, BankJob, count, source, output, bank, length, bands, inner);
STOKER_TABLE(DECIBEL_JOB, DecibelJob, count, source, output, multiplier, least_ratio, reference);

STOKER_BINDINGS(module) {
  bind_elements<BankJob>(module, "apply_bank");
  bind_elements<DecibelJob>(module, "decibels");
  bind_samples<DecibelJob>(module, "find_peaks", find_peak, 1);
}

}  // namespace stoker
