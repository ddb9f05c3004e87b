// Which source samples each output of a resampled axis reads, and with what weights.
// Only +, -, *, / and rounding are used, because libm's functions differ between machines.
#pragma once
#include "_device/portable.h"

namespace stoker {

// The numbers of types.DALIInterpType, then two more kinds of nearest neighbour. A place halfway between two samples
// goes to whichever side its rounding errors fall, so these make DALI's: it finds a column by a float product, and a
// row or a plane by a running float sum.
enum Filter : i32 { kNearest, kLinear, kCubic, kLanczos, kTriangular, kGaussian, kNearestByProduct, kNearestBySum };

struct Axis {
  double origin, scale;  // index i of the resampled axis is centred at origin + (i + 0.5) * scale
  float stretch;         // how far antialiasing widens the filter; at least 1
  i32 filter;
  i32 size;                // of the source, whose edge samples repeat
  i32 count, first, step;  // output k is index first + step * k, which crops and flips
};

STOKER_SHARED float sinc(float x) {
  if (x < 1e-4f) return 1;
  float turns = floorf(x + 0.5f), angle = (x - turns) * 3.14159265f, square = angle * angle, sine = 1;
  for (i32 n = 12; n > 0; n -= 2) sine = 1 - sine * square * (1.0f / float(n * (n + 1)));
  return (i32(turns) & 1 ? -sine : sine) * angle / (x * 3.14159265f);
}

// exp(-4 x^2), cut off past x = 1.
STOKER_SHARED float gaussian(float x) {
  float exponent = -0.25f * x * x, value = 1;
  for (i32 n = 6; n > 0; n--) value = 1 + value * exponent * (1.0f / float(n));
  for (i32 i = 0; i < 4; i++) value *= value;
  return x <= 1 ? value : 0;
}

STOKER_SHARED float curve(i32 filter, float x) {
  if (filter == kGaussian) return gaussian(x);
  if (filter == kLanczos) return x < 3 ? sinc(x) * sinc(x * (1.0f / 3)) : 0;
  return x < 1 ? (1.5f * x - 2.5f) * x * x + 1 : x < 2 ? ((2.5f - 0.5f * x) * x - 4) * x + 2 : 0;
}

STOKER_SHARED bool is_nearest(i32 filter) { return filter == kNearest || filter >= kNearestByProduct; }

STOKER_SHARED float filter_weight(i32 filter, float x) {
  if (filter == kLinear || filter == kTriangular) return greater(1 - x, 0.0f);
  if (is_nearest(filter)) return 1;
  // DALI's curves are straight between points 1/32 apart, which shows in float results.
  float knot = floorf(x * 32), before = curve(filter, knot * (1.0f / 32));
  return before + (x * 32 - knot) * (curve(filter, (knot + 1) * (1.0f / 32)) - before);
}

// What adding `step` to `sum` that many times gives. Between two powers of two, every addition after the first rounds
// alike, so those are done at once.
STOKER_SHARED float add_repeatedly(float sum, float step, i32 times) {
  while (times > 0) {
    float first = sum + step, second = first + step;
    u32 range = bit_cast<u32>(sum) >> 23;  // sign and exponent
    bool steady = times > 2 && bit_cast<u32>(second) >> 23 == range;
    sum = first, times--;
    if (!steady) continue;
    if (second == first) break;
    float limit = bit_cast<float>((range + (fabsf(second) > fabsf(first))) << 23);
    double stride = double(second) - first;
    i32 strides = i32(clamp((double(limit) - first) / stride - 1, 0.0, double(times)));
    sum = float(first + strides * stride), times -= strides;
  }
  return sum;
}

class Taps {
 public:
  STOKER_SHARED explicit Taps(const Axis& axis) : axis_(axis), shrink_(1 / axis.stretch) {
    radius_ = axis.stretch * (axis.filter == kCubic ? 2 : axis.filter == kLanczos ? 3 : 1);
    float width = 2 * radius_;
    if (axis.filter == kGaussian) {
      // It ends in a step, so the last bit of its radius decides whether a sample on the edge counts. These roundings,
      // and those in centre(), give DALI's answer.
      width = float(radius_ * 0.5 / 1.4142135623730951) * 5.656854249f;
      radius_ = 32 / (64 / width);
    }
    reach_ = is_nearest(axis.filter) ? 1 : i32(ceilf(width));
  }

  // How many samples the filter covers, counting repeats of the edge.
  STOKER_SHARED i32 reach() const { return reach_; }
  // How many distinct neighbouring samples an output reads.
  STOKER_SHARED i32 count() const { return lesser(reach_, axis_.size); }

  STOKER_SHARED double centre(i32 output) const {
    const i32 index = axis_.first + axis_.step * output;
    if (axis_.filter < kGaussian) return axis_.origin + (index + 0.5) * axis_.scale - 0.5;
    const float origin = float(axis_.origin), scale = float(axis_.scale);
    if (axis_.filter == kGaussian)
      return double(origin + 0.5f * scale - 0.5f - radius_ + float(index) * scale) + radius_;
    if (axis_.filter == kNearestByProduct) return double(origin + (float(index) + 0.5f) * scale) - 0.5;
    return double(add_repeatedly(origin + 0.5f * scale, scale, index)) - 0.5;
  }
  STOKER_SHARED i32 leftmost(double centre) const {
    return i32(clamp(is_nearest(axis_.filter) ? floor(centre + 0.5) : ceil(centre - radius_), -1e9, 1e9));
  }
  STOKER_SHARED float weight(double centre, i32 sample) const {
    return filter_weight(axis_.filter, fabsf(float(sample - centre)) * shrink_);
  }
  // The first of the `count()` samples that an output reads.
  STOKER_SHARED i32 start(i32 output) const { return clamp(leftmost(centre(output)), 0, axis_.size - count()); }

  // The source range that all outputs together read.
  STOKER_SHARED i32 begin() const { return lesser(start(0), start(axis_.count - 1)); }
  STOKER_SHARED i32 end() const { return greater(start(0), start(axis_.count - 1)) + count(); }

  // Writes `count()` weights with 14 fraction bits, `pitch` apart, and returns `start(output)`.
  // Rounding the running sum, not each weight, keeps the total exact and wide filters accurate.
  STOKER_SHARED i32 fixed_weights(i32 output, i16* weights, i32 pitch) const {
    double middle = centre(output);
    i32 left = leftmost(middle), start = clamp(left, 0, axis_.size - count()), given = 0;
    float total = 0, sum = 0;
    for (i32 i = 0; i < reach_; i++) total += weight(middle, left + i);
    for (i32 i = 0; i < count(); i++) weights[i * pitch] = 0;
    float unit = total > 0 ? 16384 / total : 0;
    for (i32 i = 0; i < reach_; i++) {
      sum += weight(middle, left + i);
      i32 due = i + 1 == reach_ ? 16384 : i32(floorf(sum * unit + 0.5f));
      weights[(clamp(left + i, 0, axis_.size - 1) - start) * pitch] += i16(due - given);
      given = due;
    }
    return start;
  }

 private:
  Axis axis_;
  float shrink_, radius_;
  i32 reach_;
};

}  // namespace stoker
