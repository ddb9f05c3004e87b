#include "_device/tiles.cuh"
#include "_operators/color/lookup.h"

STOKER_ELEMENT_KERNEL(lookup, stoker::LookupJob)
