#include "_device/tiles.cuh"
#include "_operators/image/resample.h"

STOKER_ELEMENT_KERNEL(resample, stoker::ResampleJob)
