#include "_device/tiles.cuh"
#include "_operators/filters/rank.h"

STOKER_ELEMENT_KERNEL(window_maximum, stoker::filters::StencilJob<stoker::filters::kMaximum>)
STOKER_ELEMENT_KERNEL(window_median, stoker::filters::StencilJob<stoker::filters::kMedian>)
