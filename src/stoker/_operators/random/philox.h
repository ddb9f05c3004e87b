// Philox 4x32-10 (Salmon et al., "Parallel random numbers: as easy as 1, 2, 3").
// Every draw is a function of (key, sample position, draw number), so nothing has state.
#pragma once
#include "_device/portable.h"

namespace stoker {

struct RandomBits {
  u64 first, second;
};

STOKER_SHARED RandomBits philox(u64 key, u64 position, u64 draw) {
  u32 a = u32(draw), b = u32(draw >> 32), c = u32(position), d = u32(position >> 32);
  u32 key_low = u32(key), key_high = u32(key >> 32);
  for (i32 round = 0; round < 10; round++) {
    u64 first = u64(0xD2511F53) * a, second = u64(0xCD9E8D57) * c;
    a = u32(second >> 32) ^ b ^ key_low;
    b = u32(second);
    c = u32(first >> 32) ^ d ^ key_high;
    d = u32(first);
    key_low += 0x9E3779B9;
    key_high += 0xBB67AE85;
  }
  return {u64(b) << 32 | a, u64(d) << 32 | c};
}

// Uniform on [0, 1).
STOKER_SHARED double unit_interval(u64 bits) { return double(bits >> 11) * 0x1p-53; }

}  // namespace stoker
