// What the kernels for boxes share.
#pragma once
#include "_device/portable.h"

namespace stoker {

// Puts a relative coordinate that rounding has left just outside the image back on its edge.
STOKER_SHARED float snap_to_image(float value) {
  constexpr float kRoundingError = 1.0f / 4096;
  return value >= -kRoundingError && value <= 1 + kRoundingError ? clamp(value, 0.0f, 1.0f) : value;
}

}  // namespace stoker
