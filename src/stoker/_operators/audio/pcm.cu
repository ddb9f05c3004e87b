#include "_device/tiles.cuh"
#include "_operators/audio/pcm.h"

STOKER_ELEMENT_KERNEL(pcm_to_floats, stoker::PcmJob)
