#include "_device/tiles.cuh"
#include "_operators/geometry/points.h"

STOKER_ELEMENT_KERNEL(invert_matrices, stoker::InverseJob)
STOKER_ELEMENT_KERNEL(transform_points, stoker::PointsJob)
