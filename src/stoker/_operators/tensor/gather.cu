#include "_device/tiles.cuh"
#include "_operators/tensor/gather.h"

STOKER_ELEMENT_KERNEL(gather, stoker::GatherJob)
