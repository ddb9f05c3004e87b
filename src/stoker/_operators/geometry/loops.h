// The CPU's loops for pasting and for transforming points. They give the bytes that compute_element gives.
#pragma once
#include "_operators/geometry/paste.h"
#include "_operators/geometry/points.h"

namespace stoker {

void compute_range(const PasteJob& job, i64 begin, i64 end);
inline i64 indivisible_elements(const PasteJob& job) { return job.width; }

void compute_range(const PointsJob& job, i64 begin, i64 end);

}  // namespace stoker
