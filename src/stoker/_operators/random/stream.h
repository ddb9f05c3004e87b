// A sample's draws one after another, for methods that cannot tell beforehand how many they need.
#pragma once
#include "_operators/random/philox.h"

namespace stoker {

class RandomStream {
 public:
  RandomStream(u64 key, u64 position, u64 first_draw = 0) : key_(key), position_(position), draw_(first_draw) {}

  // Uniform on [0, 1).
  double unit() {
    has_spare_ = !has_spare_;
    if (!has_spare_) return unit_interval(bits_.second);
    bits_ = philox(key_, position_, draw_++);
    return unit_interval(bits_.first);
  }
  // The same with 32 bits, for loops whose cost is mostly the generator's.
  double coarse_unit() {
    if (!coarse_left_) coarse_ = philox(key_, position_, draw_++), coarse_left_ = 4;
    coarse_left_--;
    return u32((coarse_left_ & 2 ? coarse_.first : coarse_.second) >> 32 * (coarse_left_ & 1)) * 0x1p-32;
  }
  double between(double low, double high) { return low + unit() * (high - low); }
  i64 below(i64 count) { return lesser(i64(unit() * count), count - 1); }

 private:
  u64 key_, position_, draw_;
  RandomBits bits_{}, coarse_{};
  i32 coarse_left_ = 0;
  bool has_spare_ = false;
};

}  // namespace stoker
