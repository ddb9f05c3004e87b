#include "tensor/elements.h"
#include "tensor/rows.h"

namespace stoker {
namespace {

void normalize_row(Row to, Row from, i64 count, const ChannelTerms* terms, i64 terms_stride, float shift) {
  constexpr i64 kPiece = 512;
  float values[kPiece];
  for (i64 done = 0; done < count; done += kPiece) {
    i64 size = lesser(kPiece, count - done);
    convert_row(float_row(values), from.from(done), size);
    if (terms_stride) {
      for (i64 i = 0; i < size; i++)
        values[i] = normalize(values[i], terms[done + i].mean, terms[done + i].scale, shift);
    } else {
      for (i64 i = 0; i < size; i++) values[i] = normalize(values[i], terms->mean, terms->scale, shift);
    }
    convert_row(to.from(done), float_row(values), size);
  }
}

// Writes the elements along `axis`, starting at output element `index`.
void gather_row(const GatherJob& job, i64 index, i32 axis, i64 output_stride) {
  i64 rest = index, offset = 0, channel = 0;
  bool inside = true;
  for (i32 other = kGatherAxes - 1; other >= 0; other--) {
    i64 coordinate = 0;
    if (rest) coordinate = rest % job.shape[other], rest /= job.shape[other];
    inside &= other == axis || (coordinate >= job.begin[other] && coordinate < job.end[other]);
    offset += coordinate * job.stride[other];
    if (other == job.channel_axis) channel = coordinate;
  }
  const i64 length = job.shape[axis], terms_stride = axis == job.channel_axis;
  const i64 begin = inside ? clamp<i64>(job.begin[axis], 0, length) : length, end = clamp(job.end[axis], begin, length);
  const ChannelTerms* terms = at<const ChannelTerms>(job.per_channel) + channel;
  Row to{job.output + index * type_size(job.output_type), job.output_type, output_stride};
  Row from{job.source + offset * type_size(job.source_type), job.source_type, job.stride[axis]};
  if (begin > 0) convert_row(to, float_row(&terms->fill, 3 * terms_stride), begin);
  if (end < length)
    convert_row(to.from(end), float_row(&terms[end * terms_stride].fill, 3 * terms_stride), length - end);
  if (job.normalizes) {
    normalize_row(to.from(begin), from.from(begin), end - begin, terms + begin * terms_stride, terms_stride, job.shift);
  } else {
    convert_row(to.from(begin), from.from(begin), end - begin);
  }
}

}  // namespace

void compute_range(const GatherJob& job, i64 begin, i64 end) {
  constexpr i32 kLast = kGatherAxes - 1;
  const i64 last = job.shape[kLast], unit = indivisible_elements(job);
  for (i64 index = begin; index < end; index += unit) {
    if (unit == last) {
      gather_row(job, index, kLast, 1);
    } else {
      // A short last axis (channels, as a rule) would make rows too small to pay for their set-up.
      for (i64 i = 0; i < last; i++) gather_row(job, index + i, kLast - 1, last);
    }
  }
}

}  // namespace stoker
