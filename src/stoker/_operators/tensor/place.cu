#include "_device/tiles.cuh"
#include "_operators/tensor/place.h"

STOKER_ELEMENT_KERNEL(place, stoker::PlaceJob)
