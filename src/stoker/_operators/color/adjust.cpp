// Takes a block of pixels through the whole chain as planes of floats, which stay in the first-level cache.
#include "_operators/color/loops.h"
#include "bindings/kernel.h"
#include "instruction_set.h"

namespace stoker {
namespace {

constexpr i64 kBlock = 512;
using Planes = float[3][kBlock];

template <class T>
T narrowed(float value) {
  return convert<T>(value);
}
template <>
u8 narrowed<u8>(float value) {
  return u8(nearest_level(value));
}

template <i32 kGroup, class T>
void read_block(const T* __restrict source, Planes& planes, i64 count) {
  for (i64 i = 0; i < count; i++) {
    for (i32 c = 0; c < kGroup; c++) planes[c][i] = convert<float>(source[i * kGroup + c]);
  }
}

template <i32 kGroup, class T>
void write_block(const Planes& planes, T* __restrict output, i64 count) {
  for (i64 i = 0; i < count; i++) {
    for (i32 c = 0; c < kGroup; c++) output[i * kGroup + c] = narrowed<T>(planes[c][i]);
  }
}

template <i32 kGroup, class Round>
void take_step(const Adjustment step, Planes& planes, i64 count, Round round) {
  if (kGroup == 3 && step.mixes) {
    for (i64 i = 0; i < count; i++) {
      const float red = planes[0][i], green = planes[1][i], blue = planes[2][i];
      for (i32 c = 0; c < 3; c++) planes[c][i] = round(mix(step.matrix + 3 * c, step.offset, red, green, blue));
    }
    return;
  }
  for (i32 c = 0; c < kGroup; c++) {
    for (i64 i = 0; i < count; i++) planes[c][i] = round(planes[c][i] * step.gain + step.offset);
  }
}

template <i32 kGroup>
void adjust_block(const AdjustJob& job, i64 first, i64 count) {
  alignas(32) Planes planes;
  with_type(job.source_type,
            [&](auto tag) { read_block<kGroup>(at<const decltype(tag)>(job.source) + first * kGroup, planes, count); });
  for (i32 number = 0; number < job.step_count; number++) {
    const Adjustment& step = job.steps[number];
    if (number + 1 == job.step_count || step.type == kF32) {
      take_step<kGroup>(step, planes, count, [](float value) { return value; });
    } else if (step.type == kU8) {
      take_step<kGroup>(step, planes, count, [](float value) { return float(nearest_level(value)); });
    } else {
      take_step<kGroup>(step, planes, count, [&](float value) { return as_stored(value, step.type); });
    }
  }
  with_type(job.steps[job.step_count - 1].type,
            [&](auto tag) { write_block<kGroup>(planes, at<decltype(tag)>(job.output) + first * kGroup, count); });
}

}  // namespace

void compute_range(const AdjustJob& job, i64 begin, i64 end) {
#ifdef STOKER_HAS_AVX2
  if (instruction_set >= kAvx2) begin = adjust_bytes_avx2(job, begin, end);
#endif
  vectorized([&] {
    for (i64 first = begin; first < end; first += kBlock) {
      i64 count = lesser(kBlock, end - first);
      job.group == 3 ? adjust_block<3>(job, first, count) : adjust_block<1>(job, first, count);
    }
  });
}

STOKER_TABLE(ADJUSTMENT, Adjustment, matrix, gain, offset, mixes, type);
STOKER_TABLE(ADJUST_JOB, AdjustJob, count, source, output, group, source_type, step_count, steps);

STOKER_BINDINGS(module) { bind_elements<AdjustJob>(module, "adjust"); }

}  // namespace stoker
