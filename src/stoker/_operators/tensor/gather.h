// A strided copy that also pads, normalises and converts: crop, flip, transpose and cast in one pass.
#pragma once
#include "_data/convert.h"

namespace stoker {

constexpr i32 kGatherAxes = 6;

// Axes are those of the contiguous output, right-aligned: unused leading ones have extent 1.
struct GatherJob {
  i64 count;
  Address source;  // where output element 0 would come from, even if that is padding
  Address output;
  Address per_channel;  // (mean, scale, fill) floats for each channel; null for a plain conversion
  i64 shape[kGatherAxes];
  i64 stride[kGatherAxes];  // of the source, in elements
  i64 begin[kGatherAxes];   // output coordinates outside [begin, end) are padding
  i64 end[kGatherAxes];
  i32 source_type, output_type;
  i32 channel_axis;  // -1 if all elements share one (mean, scale, fill)
  i32 normalizes;
  float shift;
};

struct ChannelTerms {
  float mean, scale, fill;
};

STOKER_SHARED void compute_element(const GatherJob& job, i64 index) {
  i64 rest = index, offset = 0, channel = 0;
  bool inside = true;
  for (i32 axis = kGatherAxes - 1; axis >= 0; axis--) {
    i64 extent = job.shape[axis], coordinate = rest;
    if (rest < extent) {
      rest = 0;
    } else {
      rest = rest >> 32 ? rest / extent : u32(rest) / u32(extent);
      coordinate -= rest * extent;
    }
    inside &= coordinate >= job.begin[axis] && coordinate < job.end[axis];
    offset += coordinate * job.stride[axis];
    if (axis == job.channel_axis) channel = coordinate;
  }
  const ChannelTerms* terms = at<const ChannelTerms>(job.per_channel) + channel;
  if (!inside) return store(job.output, job.output_type, index, terms->fill);
  if (job.normalizes) {
    float value = normalize(load_float(job.source, job.source_type, offset), terms->mean, terms->scale, job.shift);
    return store(job.output, job.output_type, index, value);
  }
  with_type(job.source_type,
            [&](auto tag) { store(job.output, job.output_type, index, at<const decltype(tag)>(job.source)[offset]); });
}

}  // namespace stoker
