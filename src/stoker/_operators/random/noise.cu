#include "_device/tiles.cuh"
#include "_operators/random/noise.h"

STOKER_ELEMENT_KERNEL(add_noise, stoker::noise::NoiseJob)
