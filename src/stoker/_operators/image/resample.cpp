#include "_operators/image/resample.h"

#include <algorithm>

#include "bindings/kernel.h"
#include "rows.h"

namespace stoker {
namespace {

// The taps of all outputs that have any weight, one output after another.
struct TapList {
  struct Tap {
    i64 offset;
    float weight;
  };
  std::vector<Tap> taps;
  std::vector<size_t> ends;
  std::vector<float> totals;

  TapList(const Axis& axis, i64 inner) {
    Taps filter(axis);
    for (i32 output = 0; output < axis.count; output++) {
      double centre = filter.centre(output);
      float total = 0;
      for (i32 i = 0, left = filter.leftmost(centre); i < filter.reach(); i++) {
        float weight = filter.weight(centre, left + i);
        if (weight != 0) taps.push_back({clamp(left + i, 0, axis.size - 1) * inner, weight});
        total += weight;
      }
      ends.push_back(taps.size());
      totals.push_back(total);
    }
  }
};

template <class In>
void blend(const In* source, const TapList& list, i64 inner, float* __restrict sums) {
  for (size_t output = 0, tap = 0; output < list.ends.size(); tap = list.ends[output++], sums += inner) {
    if (inner < 8) {
      for (i64 i = 0; i < inner; i++) {
        float sum = 0;
        for (size_t t = tap; t < list.ends[output]; t++)
          sum += list.taps[t].weight * convert<float>(source[list.taps[t].offset + i]);
        sums[i] = sum / list.totals[output];
      }
      continue;
    }
    std::fill_n(sums, inner, 0.0f);
    for (; tap < list.ends[output]; tap++) {
      const auto [offset, weight] = list.taps[tap];
      for (i64 i = 0; i < inner; i++) sums[i] += weight * convert<float>(source[offset + i]);
    }
    for (i64 i = 0; i < inner; i++) sums[i] /= list.totals[output];
  }
}

}  // namespace

i64 indivisible_elements(const ResampleJob& job) { return job.inner * job.axis.count; }

void compute_range(const ResampleJob& job, i64 begin, i64 end) {
  const TapList list(job.axis, job.inner);
  const i64 slab = indivisible_elements(job);
  const Row output{job.output, job.output_type, 1};
  std::vector<float> unconverted(job.output_type == kF32 ? 0 : slab);
  for (i64 outer = begin / slab; outer < end / slab; outer++) {
    float* sums = unconverted.empty() ? at<float>(job.output) + outer * slab : unconverted.data();
    with_type(job.source_type, [&](auto tag) {
      blend(at<const decltype(tag)>(job.source) + outer * job.axis.size * job.inner, list, job.inner, sums);
    });
    if (!unconverted.empty()) convert_row(output.from(outer * slab), float_row(sums), slab);
  }
}

STOKER_TABLE(AXIS, Axis, origin, scale, stretch, filter, size, count, first, step);
STOKER_TABLE(RESAMPLE_JOB, ResampleJob, count, source, output, inner, axis, source_type, output_type);

STOKER_BINDINGS(module) { bind_elements<ResampleJob>(module, "resample"); }

}  // namespace stoker
