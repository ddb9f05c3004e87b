#include "_device/tiles.cuh"
#include "_operators/filters/linear.h"

STOKER_ELEMENT_KERNEL(correlate, stoker::filters::StencilJob<stoker::filters::kCorrelate>)
STOKER_ELEMENT_KERNEL(separable, stoker::filters::StencilJob<stoker::filters::kSeparable>)
