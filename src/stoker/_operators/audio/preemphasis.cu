#include "_device/tiles.cuh"
#include "_operators/audio/preemphasis.h"

STOKER_ELEMENT_KERNEL(preemphasis, stoker::PreemphasisJob)
