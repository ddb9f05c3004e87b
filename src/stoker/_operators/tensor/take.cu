#include "_device/tiles.cuh"
#include "_operators/tensor/take.h"

STOKER_ELEMENT_KERNEL(take, stoker::TakeJob)
