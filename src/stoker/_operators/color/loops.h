// The CPU's loops for the colour jobs. Each gives the bytes that compute_element does.
#pragma once
#include "_operators/color/adjust.h"
#include "_operators/color/lookup.h"
#include "_operators/color/tone.h"

namespace stoker {

void compute_range(const AdjustJob& job, i64 begin, i64 end);
void compute_range(const LookupJob& job, i64 begin, i64 end);

// A curve depends on the whole image, so one task takes all of it.
void compute_range(const ToneJob& job, i64 begin, i64 end);
inline i64 indivisible_elements(const ToneJob& job) { return job.count; }

// Takes the start of the range, if the source and every step are uint8. Gives where it stopped.
i64 adjust_bytes_avx2(const AdjustJob& job, i64 begin, i64 end);

// Replaces bytes by the entries of a table of 256.
void map_bytes(const u8* table, const u8* source, u8* output, i64 count);

}  // namespace stoker
