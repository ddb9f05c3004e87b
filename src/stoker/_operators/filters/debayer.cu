#include "_device/tiles.cuh"
#include "_operators/filters/debayer.h"

STOKER_ELEMENT_KERNEL(debayer, stoker::filters::DebayerJob)
