#include "_device/tiles.cuh"
#include "_operators/geometry/warp.h"

using namespace stoker;

STOKER_ELEMENT_KERNEL(warp_float32_to_float32, TypedWarpJob<float, float>)
