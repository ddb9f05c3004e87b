// Demosaicing. Each method takes `sensor(dy, dx)`, the readings around a pixel, and whether its own filter is green.
#pragma once
#include "_operators/filters/stencil.h"

namespace stoker::filters {

enum Demosaicing : i32 { kBilinear, kEdgeAware, kGradients, kLuma, kChromaGuided };

struct DebayerJob {
  i64 count;  // pixels
  Address source, output;
  i64 height, width;
  i32 red_y, red_x;  // in the first 2x2 tile
  i32 method, type;
};

// A row has green and one more colour, its own. The other lies in the rows above and below.
template <class T>
struct RowColors {
  T own, green, other;
};

template <class T>
STOKER_SHARED T distance(T a, T b) {
  return T(greater(a, b) - lesser(a, b));
}

template <i32 kMethod, class T, class Sensor>
STOKER_SHARED RowColors<T> average_neighbours(const Sensor& sensor, bool is_green) {
  constexpr i32 kUp = kMethod != kChromaGuided;  // which rounds down
  const T middle = sensor(0, 0), left = sensor(0, -1), right = sensor(0, 1), above = sensor(-1, 0),
          below = sensor(1, 0);
  const T across = (left + right + kUp) >> 1, down = (above + below + kUp) >> 1;
  const T corners = (sensor(-1, -1) + sensor(-1, 1) + sensor(1, -1) + sensor(1, 1) + 2 * kUp) >> 2;
  T green = (left + right + above + below + 2 * kUp) >> 2;
  if constexpr (kMethod == kEdgeAware) green = distance(left, right) > distance(above, below) ? down : across;
  if constexpr (kMethod == kChromaGuided) {
    const T change_across = distance(middle, T((sensor(0, -2) + sensor(0, 2)) >> 1));
    const T change_down = distance(middle, T((sensor(-2, 0) + sensor(2, 0)) >> 1));
    green = change_across < change_down ? across : change_across > change_down ? down : green;
  }
  return {is_green ? across : middle, is_green ? middle : green, is_green ? down : corners};
}

// BT.601 luma of the bilinear colours. Bytes take 8-bit weights, so that vectors of 16-bit sums can hold them.
template <class T, class Value>
STOKER_SHARED Value luma(RowColors<Value> colors, bool is_red_row) {
  if constexpr (sizeof(T) == 1) {
    const u16 own = is_red_row ? 77 : 29, other = 106 - own;
    return u16(colors.own * own + colors.green * 150 + colors.other * other + 128) >> 8;
  } else {
    const u32 own = is_red_row ? 4899 : 1868, other = 6767 - own;
    return (colors.own * own + colors.green * 9617u + colors.other * other + 8192) >> 14;
  }
}

// How much the readings change towards one of the eight neighbours, and twice the colours that lie that way.
struct Direction {
  i16 gradient, own, green, other;
};

template <bool kGreen, i32 kY, i32 kX, class Sensor>
STOKER_SHARED Direction look_towards(const Sensor& sensor) {
  auto change = [&](i32 y, i32 x, i32 to_y, i32 to_x) -> i16 {
    return distance<i16>(sensor(y, x), sensor(to_y, to_x));
  };
  auto through = [&](i32 y, i32 x) -> i16 { return change(y - kY, x - kX, y + kY, x + kX); };
  const i16 ahead = 2 * sensor(kY, kX), ends = sensor(0, 0) + sensor(2 * kY, 2 * kX);
  const i16 along = 2 * (through(0, 0) + through(kY, kX));
  if constexpr (kY == 0 || kX == 0) {
    // (kX, kY) is a step to the side.
    const i16 gradient =
        along + through(kX, kY) + through(-kX, -kY) + through(kY + kX, kX + kY) + through(kY - kX, kX - kY);
    constexpr i32 kSteps = kGreen ? 2 : 1;
    const i16 sides = sensor(kSteps * kY + kX, kSteps * kX + kY) + sensor(kSteps * kY - kX, kSteps * kX - kY);
    if constexpr (!kGreen) return {gradient, ends, ahead, sides};
    return kY ? Direction{gradient, sides, ends, ahead} : Direction{gradient, ahead, ends, sides};
  } else if constexpr (kGreen) {
    return {i16(along + 2 * (through(kY, 0) + through(0, kX))), i16(sensor(0, kX) + sensor(2 * kY, kX)), ahead,
            i16(sensor(kY, 0) + sensor(kY, 2 * kX))};
  } else {
    const i16 beside =
        change(0, -kX, kY, 0) + change(-kY, 0, 0, kX) + change(kY, 0, 2 * kY, kX) + change(0, kX, kY, 2 * kX);
    const i16 greens = sensor(kY, 0) + sensor(0, kX) + sensor(2 * kY, kX) + sensor(kY, 2 * kX);
    return {i16(along + beside), ends, i16(greens >> 1), ahead};
  }
}

// Chang, Cheung and Pang's variable number of gradients: colour differences are averaged over the calmer directions.
template <bool kGreen, class Sensor>
STOKER_SHARED RowColors<u8> follow_gradients(const Sensor& sensor) {
  const Direction directions[8] = {look_towards<kGreen, -1, 0>(sensor),  look_towards<kGreen, 1, 0>(sensor),
                                   look_towards<kGreen, 0, -1>(sensor),  look_towards<kGreen, 0, 1>(sensor),
                                   look_towards<kGreen, -1, -1>(sensor), look_towards<kGreen, -1, 1>(sensor),
                                   look_towards<kGreen, 1, -1>(sensor),  look_towards<kGreen, 1, 1>(sensor)};
  i16 least = 0x7fff, most = 2, calm = 0, own = 0, green = 0, other = 0;
  STOKER_UNROLL
  for (i32 i = 0; i < 8; i++)
    least = lesser(least, directions[i].gradient), most = greater(most, directions[i].gradient);
  const i16 limit = least + (most >> 1);
  STOKER_UNROLL
  for (i32 i = 0; i < 8; i++) {
    const i16 mask = directions[i].gradient < limit ? -1 : 0;
    calm -= mask, own += directions[i].own & mask, green += directions[i].green & mask,
        other += directions[i].other & mask;
  }
  const float share = 0.5f / float(calm);
  auto color = [&](i16 sum) {
    return u8(clamp<i16>(sensor(0, 0) + i16(i32(rintf(float(i16(sum - (kGreen ? green : own))) * share))), 0, 255));
  };
  return {color(own), color(green), color(other)};
}

STOKER_SHARED bool is_red_row(const DebayerJob& job, i64 y) { return (y & 1) == job.red_y; }
STOKER_SHARED bool is_green(const DebayerJob& job, i64 y, i64 x) { return (y + x + job.red_y + job.red_x) & 1; }

// Methods with a 3x3 window repeat the pixels next to the edge, and the others mirror the readings.
STOKER_SHARED i64 place_to_compute(const DebayerJob& job, i64 place, i64 extent) {
  return job.method == kGradients || job.method == kChromaGuided || extent < 3 ? place
                                                                               : clamp<i64>(place, 1, extent - 2);
}

template <class T>
STOKER_SHARED void demosaic_pixel(const DebayerJob& job, i64 row, i64 column) {
  const i64 y = place_to_compute(job, row, job.height), x = place_to_compute(job, column, job.width);
  const i64 index = row * job.width + column;
  i64 rows[5], columns[5];
  STOKER_UNROLL
  for (i32 i = 0; i < 5; i++) {
    rows[i] = resolve(y + i - 2, job.height, kReflect101) * job.width;
    columns[i] = resolve(x + i - 2, job.width, kReflect101);
  }
  auto sensor = [&](i32 dy, i32 dx) { return at<const T>(job.source)[rows[2 + dy] + columns[2 + dx]]; };
  const bool green = is_green(job, y, x), red_row = is_red_row(job, y);
  if (job.method == kLuma) {
    at<T>(job.output)[index] = luma<T>(average_neighbours<kBilinear, T>(sensor, green), red_row);
    return;
  }
  RowColors<T> colors = job.method == kEdgeAware      ? average_neighbours<kEdgeAware, T>(sensor, green)
                        : job.method == kChromaGuided ? average_neighbours<kChromaGuided, T>(sensor, green)
                                                      : average_neighbours<kBilinear, T>(sensor, green);
  if constexpr (sizeof(T) == 1) {
    if (job.method == kGradients) colors = green ? follow_gradients<true>(sensor) : follow_gradients<false>(sensor);
  }
  T* pixel = at<T>(job.output) + 3 * index;
  pixel[0] = red_row ? colors.own : colors.other, pixel[1] = colors.green,
  pixel[2] = red_row ? colors.other : colors.own;
}

STOKER_SHARED void compute_element(const DebayerJob& job, i64 index) {
  const i64 row = index / job.width, column = index % job.width;
  job.type == kU8 ? demosaic_pixel<u8>(job, row, column) : demosaic_pixel<u16>(job, row, column);
}

}  // namespace stoker::filters
