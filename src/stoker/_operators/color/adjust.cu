#include "_device/tiles.cuh"
#include "_operators/color/adjust.h"

STOKER_ELEMENT_KERNEL(adjust, stoker::AdjustJob)
