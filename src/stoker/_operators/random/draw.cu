#include "_device/tiles.cuh"
#include "_operators/random/draw.h"

STOKER_ELEMENT_KERNEL(draw, stoker::DrawJob)
