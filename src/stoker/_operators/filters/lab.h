// Between sRGB and 8-bit CIE L*a*b*, in fixed point. Equalising magnifies any difference in L, so the precisions are
// those at which OpenCV's values come out.
#pragma once
#include "_device/portable.h"

namespace stoker::filters {

// Filled in by lab.py.
struct LabTables {
  i32 linear[256];                             // of an sRGB byte, where white is 2040
  i32 cube_root[2048];                         // CIE's f of such a value, with 15 fraction bits
  i32 luminance[256], root_of_luminance[256];  // Y and f(Y) of L, with 14
  u8 srgb[4096];                               // of a linear value with 12
};

struct Triple {
  i32 first, second, third;
};

STOKER_SHARED i32 drop_bits(i32 value, i32 bits) { return (value + (1 << (bits - 1))) >> bits; }

// Relative to white.
STOKER_SHARED Triple linear_to_xyz(i32 red, i32 green, i32 blue) {
  return {drop_bits(1777 * red + 1541 * green + 778 * blue, 12), drop_bits(871 * red + 2929 * green + 296 * blue, 12),
          drop_bits(73 * red + 448 * green + 3575 * blue, 12)};
}

STOKER_SHARED Triple roots_to_lab(i32 x, i32 y, i32 z) {
  return {drop_bits(296 * y - 1336934, 15), drop_bits(500 * (x - y), 15) + 128, drop_bits(200 * (y - z), 15) + 128};
}

STOKER_SHARED i32 undo_root(i32 root) {
  return root <= 3390 ? root * 108 / 841 - 290 : (root * root >> 14) * root >> 14;
}

// Gives indices of LabTables::srgb.
STOKER_SHARED Triple lab_to_linear(i32 y, i32 root, i32 a, i32 b) {
  const i32 x = undo_root(root + ((268435 * a + 128) >> 13) - 4194),
            z = undo_root(root - ((41943 * b + 16) >> 9) + 10484);
  return {clamp(drop_bits(12615 * x - 6296 * y - 2223 * z, 14), 0, 4095),
          clamp(drop_bits(7684 * y - 3773 * x + 185 * z, 14), 0, 4095),
          clamp(drop_bits(217 * x - 836 * y + 4715 * z, 14), 0, 4095)};
}

}  // namespace stoker::filters
