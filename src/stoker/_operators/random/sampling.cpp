// Random choices that planning needs at once, for a whole batch.
#include "_operators/image/jpeg/jobs.h"
#include "_operators/random/philox.h"
#include "bindings/kernel.h"

namespace stoker {
namespace {

struct WindowRange {
  double min_area, max_area, min_aspect, max_aspect;
  i32 attempts;
};

u64 mix(u64 value) {
  value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
  value = (value ^ value >> 27) * 0x94d049bb133111eb;
  return value ^ value >> 31;
}

Region draw_size(i32 height, i32 width, u64 key, u64 position, const WindowRange& range, double log_min,
                 double log_max) {
  const double area = double(height) * width;
  for (i32 attempt = 0; attempt < range.attempts; attempt++) {
    RandomBits bits = philox(key, position, 1 + attempt);
    double wanted = area * (range.min_area + unit_interval(bits.first) * (range.max_area - range.min_area));
    double aspect = exp(log_min + unit_interval(bits.second) * (log_max - log_min));
    double across = greater(round(sqrt(wanted * aspect)), 1.0), down = greater(round(sqrt(wanted / aspect)), 1.0);
    // The limits were given as floats, and a ratio that equals one of them must pass.
    float rounded = float(across / down);
    if (across <= width && down <= height && rounded >= float(range.min_aspect) && rounded <= float(range.max_aspect)) {
      return {0, 0, i32(down), i32(across)};
    }
  }
  double across = lesser<double>(width, greater(floor(height * range.max_aspect), 1.0));
  double down = lesser<double>(height, greater(floor(width / range.min_aspect), 1.0));
  double shrink = sqrt(lesser(1.0, range.max_area * area / (across * down)));
  return {0, 0, greater(i32(down * shrink), 1), greater(i32(across * shrink), 1)};
}

// Replaces each index by its image under a random permutation of [0, size) that only `key` and `round` decide.
// A Feistel network, applied again until the result is in range. It needs no table, however large the set.
void permute(Span<i64> indices, i64 size, u64 key, u64 round) {
  for (i64 index : indices) {
    if (index < 0 || index >= size) throw nb::index_error("an index to permute is out of range");
  }
  constexpr i32 kStages = 12;
  u64 stage_keys[kStages];
  for (i32 stage = 0; stage < kStages; stage++) stage_keys[stage] = philox(key, round, stage).first;
  i32 half = 3;
  while (i64(1) << 2 * half < size) half++;
  const u64 mask = (u64(1) << half) - 1;
  // A stage at a time over many indices, since each index's stages must wait for one another.
  constexpr i64 kAtOnce = 64;
  for (i64 first = 0; first < indices.size; first += kAtOnce) {
    i64* unsettled[kAtOnce];
    i64 count = lesser(kAtOnce, indices.size - first);
    for (i64 i = 0; i < count; i++) unsettled[i] = &indices[first + i];
    while (count) {
      u64 left[kAtOnce], right[kAtOnce];
      for (i64 i = 0; i < count; i++) left[i] = u64(*unsettled[i]) >> half, right[i] = *unsettled[i] & mask;
      for (i32 stage = 0; stage < kStages; stage += 2) {
        for (i64 i = 0; i < count; i++) left[i] = (left[i] + mix(right[i] + stage_keys[stage])) & mask;
        for (i64 i = 0; i < count; i++) right[i] = (right[i] + mix(left[i] + stage_keys[stage + 1])) & mask;
      }
      i64 kept = 0;
      for (i64 i = 0; i < count; i++) {
        const i64 index = *unsettled[i] = i64(left[i] << half | right[i]);
        unsettled[kept] = unsettled[i], kept += index >= size;
      }
      count = kept;
    }
  }
}

// Each row of the result is the top, left, height and width of a random part of an image.
void draw_windows(Array extent_table, Array position_table, Array key_table, double min_area, double max_area,
                  double min_aspect, double max_aspect, i32 attempts, Array result) {
  Grid<i64> extents(extent_table, -1, 2), keys(key_table, extents.rows, 1);
  Span<i64> positions = table<i64>(position_table, extents.rows);
  i64* row = table<i64>(result, 4 * extents.rows).data;
  const WindowRange range{min_area, max_area, min_aspect, max_aspect, attempts};
  const double log_min = log(min_aspect), log_max = log(max_aspect);
  for (i64 i = 0; i < extents.rows; i++) {
    const i32 height = i32(extents(i, 0)), width = i32(extents(i, 1));
    Region window{0, 0, height, width};
    if (height > 0 && width > 0) {
      window = draw_size(height, width, keys(i), positions[i], range, log_min, log_max);
      RandomBits bits = philox(keys(i), positions[i], 0);
      window.top = i32(unit_interval(bits.first) * (height - window.height + 1));
      window.left = i32(unit_interval(bits.second) * (width - window.width + 1));
    }
    *row++ = window.top, *row++ = window.left, *row++ = window.height, *row++ = window.width;
  }
}

}  // namespace

STOKER_BINDINGS(module) {
  module.def("permute", permute);
  module.def("draw_windows", draw_windows);
}

}  // namespace stoker
