#include "_device/tiles.cuh"
#include "_operators/tensor/grid_mask.h"

STOKER_ELEMENT_KERNEL(grid_mask, stoker::GridMaskJob)
