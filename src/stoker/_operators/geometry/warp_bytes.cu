#include "_device/tiles.cuh"
#include "_operators/geometry/warp.h"

using namespace stoker;

using Uint8Job = TypedWarpJob<u8, u8>;
STOKER_ELEMENT_KERNEL(warp_uint8_to_uint8, Uint8Job)

using Uint8ToFloatJob = TypedWarpJob<u8, float>;
STOKER_ELEMENT_KERNEL(warp_uint8_to_float32, Uint8ToFloatJob)
