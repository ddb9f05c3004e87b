#include "_operators/geometry/warp.cuh"

using namespace stoker;

STOKER_TEAM_KERNEL(warp_float32_to_float32, 4, TypedWarpJob<float, float>)
