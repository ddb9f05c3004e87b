#include "_device/tiles.cuh"
#include "_operators/video/planes.h"

STOKER_ELEMENT_KERNEL(planes_to_pixels, stoker::PlanesJob)
