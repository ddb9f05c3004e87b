#include "_device/tiles.cuh"
#include "_operators/image/color.h"

STOKER_ELEMENT_KERNEL(color, stoker::ColorJob)
