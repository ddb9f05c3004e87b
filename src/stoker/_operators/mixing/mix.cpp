// The CPU's loops for mixup and cutmix.
#include "_operators/mixing/mix.h"

#include "bindings/kernel.h"
#include "instruction_set.h"

namespace stoker {
namespace {

template <class From, class To>
void blend_range(const MixupJob& job, i64 begin, i64 end) {
  vectorized([&] {
    const From *own = at<const From>(job.own), *partner = at<const From>(job.partner);
    To* __restrict output = at<To>(job.output);
    const float weight = job.weight;
    for (i64 i = begin, last = end; i < last; i++) {
      float value = mix_values(own[i], partner[i], weight);
      if constexpr (std::is_same_v<To, u8>) {  // what convert gives, for a value known to be in range
        i32 whole = i32(value);
        output[i] = u8(whole + (value - float(whole) >= 0.5f));
      } else {
        output[i] = value;
      }
    }
  });
}

}  // namespace

void compute_range(const MixupJob& job, i64 begin, i64 end) {
  if (job.weight == 1 && job.source_type == job.output_type) {
    const i64 size = type_size(job.source_type);
    return void(memcpy(at<u8>(job.output) + begin * size, at<u8>(job.own) + begin * size, (end - begin) * size));
  }
  if (job.source_type == kU8 && job.output_type == kU8) return blend_range<u8, u8>(job, begin, end);
  if (job.source_type == kU8 && job.output_type == kF32) return blend_range<u8, float>(job, begin, end);
  if (job.source_type == kF32 && job.output_type == kF32) return blend_range<float, float>(job, begin, end);
  compute_range<MixupJob>(job, begin, end);
}

i64 indivisible_elements(const CutmixJob& job) { return job.shape[2]; }

void compute_range(const CutmixJob& job, i64 begin, i64 end) {
  const i64 size = job.element_bytes, width = job.shape[2];
  auto copy = [&](Address source, i64 first, i64 count) {
    memcpy(at<u8>(job.output) + first * size, at<const u8>(source) + first * size, count * size);
  };
  copy(job.own, begin, end - begin);
  for (i64 row = begin / width; row < end / width; row++) {
    if (row_meets_box(job, row)) copy(job.partner, row * width + job.begin[2], job.end[2] - job.begin[2]);
  }
}

STOKER_TABLE(MIXUP_JOB, MixupJob, count, own, partner, output, weight, source_type, output_type);
STOKER_TABLE(CUTMIX_JOB, CutmixJob, count, own, partner, output, shape, begin, end, element_bytes);
STOKER_TABLE(MIX_LABELS_JOB, MixLabelsJob, count, own, partner, output, weight, smoothing, source_type, is_soft);

STOKER_BINDINGS(module) {
  bind_elements<MixupJob>(module, "blend_samples");
  bind_elements<CutmixJob>(module, "paste_box");
  bind_elements<MixLabelsJob>(module, "mix_labels");
}

}  // namespace stoker
