#include "_device/tiles.cuh"
#include "_operators/filters/jpeg_distortion.h"

STOKER_ELEMENT_KERNEL(quantize_blocks, stoker::filters::DistortionJob<stoker::filters::kQuantize>)
STOKER_ELEMENT_KERNEL(restore_pixels, stoker::filters::DistortionJob<stoker::filters::kRestore>)
