#pragma once
#include "_operators/image/jpeg/jobs.h"
#include "_operators/image/render.h"
#include "engine/step.h"
#include "span.h"

namespace stoker {

// The part of its source that a job reads; empty if it has no output.
Region source_region(const RenderJob& job);

// Renders each job. Where `decodes` names a file, its region is decoded first, and rendered while still in the cache.
Step render_images(Span<RenderJob> jobs, Span<DecodeJob> decodes, Span<JpegHeader> headers);

}  // namespace stoker
