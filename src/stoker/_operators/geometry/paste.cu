#include "_device/tiles.cuh"
#include "_operators/geometry/paste.h"

STOKER_ELEMENT_KERNEL(paste, stoker::PasteJob)
