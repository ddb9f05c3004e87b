// Random choices that planning needs at once, for a whole batch.
#pragma once
#include "_operators/image/jpeg/jobs.h"
#include "span.h"

namespace stoker {

// Replaces each index by its image under a random permutation of [0, size) that only `key` and `round` decide.
void permute(Span<i64> indices, i64 size, u64 key, u64 round);

struct WindowRange {
  double min_area, max_area, min_aspect, max_aspect;
  i32 attempts;
};

// Each window arrives covering its whole image, and leaves as a random part of it.
void draw_windows(Span<Region> windows, Span<i64> positions, u64 key, WindowRange range);

}  // namespace stoker
