#include "_device/tiles.cuh"
#include "_operators/boxes/move.h"

STOKER_ELEMENT_KERNEL(move_boxes, stoker::MoveBoxesJob)
