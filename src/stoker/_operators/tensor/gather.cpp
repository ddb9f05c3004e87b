#include "_operators/tensor/gather_rows.h"
#include "bindings/kernel.h"
#include "reverse.h"
#include "rows.h"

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

// Where output element `index` comes from, and whether it is inside on all the axes but two.
struct RowStart {
  i64 offset = 0, channel = 0;
  bool inside = true;

  RowStart(const GatherJob& job, i64 index, i32 axis, i32 second_axis) {
    for (i32 other = kGatherAxes - 1; other >= 0; other--) {
      i64 coordinate = 0;
      if (index) coordinate = index % job.shape[other], index /= job.shape[other];
      inside &=
          other == axis || other == second_axis || (coordinate >= job.begin[other] && coordinate < job.end[other]);
      offset += coordinate * job.stride[other];
      if (other == job.channel_axis) channel = coordinate;
    }
  }
};

// Writes the elements along `axis`, starting at output element `index`.
void gather_row(const GatherJob& job, i64 index, i32 axis, i64 output_stride) {
  const auto [offset, channel, inside] = RowStart(job, index, axis, axis);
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

// Rows along `axis` that are contiguous in the source, or mirrored. A pixel's `channels` are 1, or the last axis.
void copy_rows(const GatherJob& job, i64 first, i64 last, i32 axis, i64 channels) {
  const i64 size = type_size(job.output_type), source_size = type_size(job.source_type);
  const i64 length = job.shape[axis] * channels, begin = clamp<i64>(job.begin[axis] * channels, 0, length);
  const i64 end = clamp(job.end[axis] * channels, begin, length), rows = job.shape[axis - 1];
  const i64 period = job.channel_axis == kGatherAxes - 1 ? channels : 1;
  const bool is_mirrored = job.stride[axis] < 0;
  const i64 lowest = is_mirrored ? channels - end : begin, pixels = (end - begin) / channels;
  const ChannelTerms* terms = at<const ChannelTerms>(job.per_channel);
  u64 fill[8];
  for (i64 index = first; index < last;) {
    const RowStart start(job, index - index / length % rows * length, axis, axis - 1);
    convert_row({Address(fill), job.output_type, 1}, float_row(&terms[start.channel].fill, 3), period);
    for (i64 row = index / length % rows; row < rows && index < last; row++, index += length) {
      u8* to = at<u8>(job.output) + index * size;
      if (!start.inside || row < job.begin[axis - 1] || row >= job.end[axis - 1]) {
        repeat_bytes(to, length * size, fill, period * size);
        continue;
      }
      const Address from = job.source + (start.offset + row * job.stride[axis - 1] + lowest) * source_size;
      if (begin > 0) repeat_bytes(to, begin * size, fill, period * size);
      if (is_mirrored) {
        reverse_pixels(Address(to + begin * size), from, job.stride[axis - 1] * size, pixels, channels,
                       job.output_type);
      } else if (job.source_type != job.output_type) {
        convert_row({Address(to + begin * size), job.output_type, 1}, {from, job.source_type, 1}, end - begin);
      } else if (end > begin) {
        memcpy(to + begin * size, at<const u8>(from), (end - begin) * size);
      }
      if (end < length) repeat_bytes(to + end * size, (length - end) * size, fill, period * size);
    }
  }
}

}  // namespace

i64 indivisible_elements(const GatherJob& job) {
  i64 last = job.shape[kGatherAxes - 1];
  return last < 8 ? last * job.shape[kGatherAxes - 2] : last;
}

void compute_range(const GatherJob& job, i64 begin, i64 end) {
  constexpr i32 kLast = kGatherAxes - 1;
  const i64 last = job.shape[kLast], unit = indivisible_elements(job);
  auto is_run = [&](i32 axis, i64 step) {
    return job.stride[axis] == step || (job.stride[axis] == -step && job.source_type == job.output_type);
  };
  if (!job.normalizes) {
    const bool has_pixels = last < 8 && job.stride[kLast] == 1 && is_run(kLast - 1, last) && job.begin[kLast] <= 0 &&
                            job.end[kLast] >= last;
    if (last >= 8 && is_run(kLast, 1) && job.channel_axis < kLast - 1) return copy_rows(job, begin, end, kLast, 1);
    if (has_pixels && (job.channel_axis == kLast || job.channel_axis < kLast - 2))
      return copy_rows(job, begin, end, kLast - 1, last);
  }
  for (i64 index = begin; index < end; index += unit) {
    if (unit == last) {
      gather_row(job, index, kLast, 1);
    } else {
      // A short last axis (channels, as a rule) would make rows too small to pay for their set-up.
      for (i64 i = 0; i < last; i++) gather_row(job, index + i, kLast - 1, last);
    }
  }
}

STOKER_TABLE(GATHER_JOB, GatherJob, count, source, output, per_channel, shape, stride, begin, end, source_type,
             output_type, channel_axis, normalizes, shift);

STOKER_BINDINGS(module) { bind_elements<GatherJob>(module, "gather"); }

}  // namespace stoker
