#include "_device/tiles.cuh"
#include "_operators/geometry/warp.h"

using namespace stoker;

using Uint16Job = TypedWarpJob<u16, u16>;
STOKER_ELEMENT_KERNEL(warp_uint16_to_uint16, Uint16Job)

using Uint16ToFloatJob = TypedWarpJob<u16, float>;
STOKER_ELEMENT_KERNEL(warp_uint16_to_float32, Uint16ToFloatJob)

using Int16Job = TypedWarpJob<i16, i16>;
STOKER_ELEMENT_KERNEL(warp_int16_to_int16, Int16Job)

using Int16ToFloatJob = TypedWarpJob<i16, float>;
STOKER_ELEMENT_KERNEL(warp_int16_to_float32, Int16ToFloatJob)

using Int32Job = TypedWarpJob<i32, i32>;
STOKER_ELEMENT_KERNEL(warp_int32_to_int32, Int32Job)

using Int32ToFloatJob = TypedWarpJob<i32, float>;
STOKER_ELEMENT_KERNEL(warp_int32_to_float32, Int32ToFloatJob)
