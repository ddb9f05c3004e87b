#include "_device/tiles.cuh"
#include "_operators/mixing/mix.h"

STOKER_ELEMENT_KERNEL(blend_samples, stoker::MixupJob)
STOKER_ELEMENT_KERNEL(paste_box, stoker::CutmixJob)
STOKER_ELEMENT_KERNEL(mix_labels, stoker::MixLabelsJob)
