// Eight floats that are worked on together. Plain arithmetic on them rounds as it does on each float alone.
#pragma once
#include "_device/portable.h"

namespace stoker {

constexpr i32 kLaneCount = 8;
using Lanes = float __attribute__((vector_size(kLaneCount * sizeof(float))));

// By reference, since how a vector is returned depends on the instruction set.
inline void load_lanes(Lanes& lanes, const float* from) { memcpy(&lanes, from, sizeof lanes); }

}  // namespace stoker
