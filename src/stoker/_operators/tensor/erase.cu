#include "_device/tiles.cuh"
#include "_operators/tensor/erase.h"

STOKER_ELEMENT_KERNEL(erase, stoker::EraseJob)
