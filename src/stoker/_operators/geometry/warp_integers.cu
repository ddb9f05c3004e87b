#include "_operators/geometry/warp.cuh"

using namespace stoker;

STOKER_TEAM_KERNEL(warp_uint16_to_uint16, 4, TypedWarpJob<u16, u16>)
STOKER_TEAM_KERNEL(warp_uint16_to_float32, 4, TypedWarpJob<u16, float>)
STOKER_TEAM_KERNEL(warp_int16_to_int16, 4, TypedWarpJob<i16, i16>)
STOKER_TEAM_KERNEL(warp_int16_to_float32, 4, TypedWarpJob<i16, float>)
STOKER_TEAM_KERNEL(warp_int32_to_int32, 4, TypedWarpJob<i32, i32>)
STOKER_TEAM_KERNEL(warp_int32_to_float32, 4, TypedWarpJob<i32, float>)
