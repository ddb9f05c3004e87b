// Many neighbouring draws at once, for the CPU's loops.
#pragma once
#include "_operators/random/philox.h"

namespace stoker {

// `philox` of the draws from `first` on.
void philox_run(u64 key, u64 position, u64 first, i64 count, RandomBits* bits);

constexpr i64 kDrawsAtOnce = 256;

// Calls `use(first, count, bits)` with the draws in [begin, end), a run at a time.
template <class Use>
void each_run(u64 key, u64 position, i64 begin, i64 end, Use use) {
  RandomBits bits[kDrawsAtOnce];
  for (i64 first = begin; first < end; first += kDrawsAtOnce) {
    const i64 count = lesser(kDrawsAtOnce, end - first);
    philox_run(key, position, first, count, bits);
    use(first, count, bits);
  }
}

}  // namespace stoker
