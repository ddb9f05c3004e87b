#include "_device/tiles.cuh"
#include "_operators/audio/sinc.h"

STOKER_ELEMENT_KERNEL(sinc_resample, stoker::SincJob)
STOKER_ELEMENT_KERNEL(sinc_table, stoker::SincTableJob)
