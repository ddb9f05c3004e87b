#include "_device/tiles.cuh"
#include "_operators/geometry/warp.h"

using namespace stoker;

STOKER_ELEMENT_KERNEL(warp_uint8_to_uint8, TypedWarpJob<u8, u8>)
STOKER_ELEMENT_KERNEL(warp_uint8_to_float32, TypedWarpJob<u8, float>)
