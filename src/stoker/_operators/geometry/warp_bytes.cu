#include "_operators/geometry/warp.cuh"

using namespace stoker;

STOKER_TEAM_KERNEL(warp_uint8_to_uint8, 4, TypedWarpJob<u8, u8>)
STOKER_TEAM_KERNEL(warp_uint8_to_float32, 4, TypedWarpJob<u8, float>)
