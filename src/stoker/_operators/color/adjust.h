// A chain of linear colour steps. Each is rounded to its own type, as if it had been stored.
#pragma once
#include "_data/convert.h"

namespace stoker {

constexpr i32 kMostAdjustments = 6;

struct Adjustment {
  float matrix[9];  // by rows, for a step that mixes channels
  float gain;       // for one that does not, and for gray pixels
  float offset;
  i32 mixes, type;
};

struct AdjustJob {
  i64 count;  // of groups
  Address source, output;
  i32 group;  // 3 elements, where a step mixes the channels of an RGB pixel; otherwise 1
  i32 source_type, step_count;
  Adjustment steps[kMostAdjustments];
};

// Equal to convert<u8>, in a form that vectorises. The addend is the float just below a half.
STOKER_SHARED i32 nearest_level(float value) {
  value = value > 0.f ? value : 0.f;
  return i32((value < 255.f ? value : 255.f) + 0.49999997f);
}

STOKER_SHARED float as_stored(float value, i32 type) {
  if (type == kU8) return float(nearest_level(value));
  with_type(type, [&](auto tag) { value = convert<float>(convert<decltype(tag)>(value)); });
  return value;
}

STOKER_SHARED float mix(const float* row, float offset, float red, float green, float blue) {
  return row[0] * red + row[1] * green + row[2] * blue + offset;
}

STOKER_SHARED void compute_element(const AdjustJob& job, i64 index) {
  float values[3] = {};
  STOKER_UNROLL
  for (i32 c = 0; c < 3; c++) {
    if (c >= job.group) break;
    i64 place = index * job.group + c;
    values[c] =
        job.source_type == kU8 ? at<const u8>(job.source)[place] : load_float(job.source, job.source_type, place);
  }
  for (i32 number = 0; number < job.step_count; number++) {
    const Adjustment& step = job.steps[number];
    const float red = values[0], green = values[1], blue = values[2];
    STOKER_UNROLL
    for (i32 c = 0; c < 3; c++) {
      if (c >= job.group) break;
      float value = step.mixes && job.group == 3 ? mix(step.matrix + 3 * c, step.offset, red, green, blue)
                                                 : values[c] * step.gain + step.offset;
      if (number + 1 < job.step_count) {
        values[c] = as_stored(value, step.type);
      } else if (step.type == kU8) {
        at<u8>(job.output)[index * job.group + c] = u8(nearest_level(value));
      } else {
        store(job.output, step.type, index * job.group + c, value);
      }
    }
  }
}

}  // namespace stoker
