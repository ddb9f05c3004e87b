#include "_device/tiles.cuh"
#include "_operators/tensor/one_hot.h"

STOKER_ELEMENT_KERNEL(one_hot, stoker::OneHotJob)
