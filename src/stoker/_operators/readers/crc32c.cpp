#include "_operators/readers/piece.h"
#include "instruction_set.h"

namespace stoker {
namespace {

constexpr u32 kPolynomial = 0x82F63B78;
constexpr i64 kStripeBytes = 1024;

struct Tables {
  u32 slices[8][256];  // a byte's effect, when 0 to 7 more follow it
  u32 skips[4][256];   // what a stripe of zeros does to each byte of the state

  Tables() {
    for (u32 byte = 0; byte < 256; byte++) {
      u32 state = byte;
      for (int bit = 0; bit < 8; bit++) state = state >> 1 ^ (state & 1 ? kPolynomial : 0);
      slices[0][byte] = state;
    }
    for (u32 byte = 0; byte < 256; byte++) {
      for (int i = 1; i < 8; i++) slices[i][byte] = add_byte(slices[i - 1][byte], 0);
    }
    for (int i = 0; i < 4; i++) {
      for (u32 byte = 0; byte < 256; byte++) {
        u32 state = byte << 8 * i;
        for (i64 done = 0; done < kStripeBytes; done += 8) state = add_word(state, 0);
        skips[i][byte] = state;
      }
    }
  }

  u32 add_byte(u32 state, u8 byte) const { return state >> 8 ^ slices[0][u8(state ^ byte)]; }

  u32 add_word(u32 state, u64 word) const {
    u32 next = 0;
    for (int i = 0; i < 8; i++) next ^= slices[7 - i][u8((word ^ state) >> 8 * i)];
    return next;
  }

  u32 skip_stripe(u32 state) const {
    return skips[0][u8(state)] ^ skips[1][u8(state >> 8)] ^ skips[2][u8(state >> 16)] ^ skips[3][state >> 24];
  }
};

#ifdef STOKER_HAS_AVX2
// The instruction takes three cycles, so three stripes go at once.
__attribute__((target("sse4.2"))) u32 add_in_hardware(const Tables& tables, u32 state, const u8* data, i64 size) {
  for (; size >= 3 * kStripeBytes; data += 3 * kStripeBytes, size -= 3 * kStripeBytes) {
    u64 first = state, second = 0, third = 0;
    for (i64 i = 0; i < kStripeBytes; i += 8) {
      __builtin_prefetch(data + 3 * kStripeBytes + 3 * i);
      first = _mm_crc32_u64(first, unaligned<u64>(data + i));
      second = _mm_crc32_u64(second, unaligned<u64>(data + kStripeBytes + i));
      third = _mm_crc32_u64(third, unaligned<u64>(data + 2 * kStripeBytes + i));
    }
    state = tables.skip_stripe(tables.skip_stripe(u32(first)) ^ u32(second)) ^ u32(third);
  }
  for (; size >= 8; data += 8, size -= 8) state = u32(_mm_crc32_u64(state, unaligned<u64>(data)));
  for (; size; size--) state = _mm_crc32_u8(state, *data++);
  return state;
}
#endif

}  // namespace

u32 crc32c(const u8* data, i64 size) {
  static const Tables tables;
  u32 state = ~0u;
#ifdef STOKER_HAS_AVX2
  if (instruction_set >= kAvx2) return ~add_in_hardware(tables, state, data, size);
#endif
  for (; size >= 8; data += 8, size -= 8) state = tables.add_word(state, unaligned<u64>(data));
  for (; size; size--) state = tables.add_byte(state, *data++);
  return ~state;
}

}  // namespace stoker
