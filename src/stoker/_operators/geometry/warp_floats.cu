#include "_device/tiles.cuh"
#include "_operators/geometry/warp.h"

using namespace stoker;

using Float32Job = TypedWarpJob<float, float>;
STOKER_ELEMENT_KERNEL(warp_float32_to_float32, Float32Job)
