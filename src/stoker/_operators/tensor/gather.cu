#include "_operators/tensor/floats.cuh"
#include "_operators/tensor/gather.h"
#include "_operators/tensor/place.h"

using namespace stoker;

constexpr i32 kX = kGatherAxes - 1, kY = kGatherAxes - 2;

// A place in the output. It moves along the last two axes without dividing.
class Cursor {
 public:
  i64 x, y;

  STOKER_SHARED explicit Cursor(const GatherJob& job) : job_(job) {
    while (first_axis_ < kY && job.shape[first_axis_] == 1 && covers(first_axis_, 0)) first_axis_++;
  }

  STOKER_SHARED void seek(i64 index) {
    x = split(index, kX), y = split(index, kY);
    enter_plane(index);
  }

  // By no more than the rest of the row.
  STOKER_SHARED void advance(i32 distance = 1) {
    if ((x += distance) < job_.shape[kX]) return;
    x = 0;
    if (++y == job_.shape[kY]) y = 0, enter_plane(plane_ + 1);
  }

  STOKER_SHARED bool row_is_inside() const { return plane_is_inside_ && covers(kY, y); }
  STOKER_SHARED bool is_inside() const { return row_is_inside() && covers(kX, x); }
  STOKER_SHARED i64 offset() const { return plane_offset_ + y * job_.stride[kY] + x * job_.stride[kX]; }
  STOKER_SHARED const ChannelTerms& terms() const {
    return at<const ChannelTerms>(job_.per_channel)[job_.channel_axis == kX   ? x
                                                    : job_.channel_axis == kY ? y
                                                                              : channel_];
  }

 private:
  STOKER_SHARED bool covers(i32 axis, i64 place) const { return place >= job_.begin[axis] && place < job_.end[axis]; }

  STOKER_SHARED i64 split(i64& index, i32 axis) const {
    const i64 rest = index < job_.shape[axis] ? 0 : divide(index, job_.shape[axis]);
    const i64 place = index - rest * job_.shape[axis];
    return index = rest, place;
  }

  STOKER_SHARED void enter_plane(i64 plane) {
    plane_ = plane, plane_offset_ = channel_ = 0, plane_is_inside_ = true;
#pragma unroll 1
    for (i32 axis = kY - 1; axis >= first_axis_; axis--) {
      const i64 place = split(plane, axis);
      plane_offset_ += place * job_.stride[axis], plane_is_inside_ &= covers(axis, place);
      if (axis == job_.channel_axis) channel_ = place;
    }
  }

  const GatherJob& job_;
  i64 plane_, plane_offset_, channel_;
  i32 first_axis_ = 0;
  bool plane_is_inside_;
};

STOKER_SHARED void fill_run(Team<i32> warp, Address to, i32 bytes, i32 type, float fill) {
  u64 repeated = 0;
  with_type(type, [&](auto tag) {
    repeated = bit_cast<u64>(pack_of(Width<8 / sizeof tag>{}, [&](i32) { return convert<decltype(tag)>(fill); }));
  });
  for_each_pack<16>(warp, bytes, to, 1, [&](auto width, i32 first) {
    const u64 from_here = width.kValue == 1 ? repeated >> (to + first) % 8 * 8 : repeated;
    store_pack(at<u8>(to) + first, pack_of(width, [&](i32 i) { return u8(from_here >> i % 8 * 8); }));
  });
}

STOKER_SHARED void copy_run(Team<i32> warp, Address to, Address from, i64 stride, i32 count, i32 size) {
  if (stride == 1) return copy_bytes(warp, to, from, count * size);
  constexpr i32 kAtOnce = 4;
  with_unit(size, [&](auto tag) {
    for (i32 first = warp.number; first < count; first += 32 * kAtOnce) {
      const auto* source = at<const decltype(tag)>(from) + first * stride;
      const auto load = [&](i32 i) { return first + 32 * i < count ? source[32 * i * stride] : tag; };
      const auto values = pack_of(Width<kAtOnce>{}, load);
      STOKER_UNROLL
      for (i32 i = 0; i < kAtOnce; i++) {
        if (first + 32 * i < count) at<decltype(tag)>(to)[first + 32 * i] = values[i];
      }
    }
  });
}

STOKER_SHARED void copy_rows(const GatherJob& job, Team<i64> team) {
  const i32 size = type_size(job.output_type);
  Cursor cursor(job);
  i64 reached = -1;
  for_each_run(team, job.count, [&](Team<i32> warp, i64 first, i32 most) {
    if (first != reached) cursor.seek(first);
    const i32 length = i32(lesser<i64>(most, job.shape[kX] - cursor.x));
    const i32 begin = cursor.row_is_inside() ? i32(clamp<i64>(job.begin[kX] - cursor.x, 0, length)) : length;
    const i32 end = i32(clamp<i64>(job.end[kX] - cursor.x, begin, length));
    const Address to = job.output + first * size;
    const Address from = job.source + (cursor.offset() + begin * job.stride[kX]) * size;
    copy_run(warp, to + begin * size, from, job.stride[kX], end - begin, size);
    if (begin) fill_run(warp, to, begin * size, job.output_type, cursor.terms().fill);
    if (end < length) fill_run(warp, to + end * size, (length - end) * size, job.output_type, cursor.terms().fill);
    cursor.advance(length), reached = first + length;
    return length;
  });
}

STOKER_SHARED void convert_packs(const GatherJob& job, Team<i64> team) {
  Cursor cursor(job);
  for_each_pack<4>(team, job.count, job.output, type_size(job.output_type), [&](auto width, i64 first) {
    constexpr i32 kCount = decltype(width)::kValue;
    i64 offsets[kCount];
    bool inside[kCount];
    const ChannelTerms* terms[kCount];
    cursor.seek(first);
    const bool is_run = cursor.is_inside() && cursor.x + kCount <= lesser(job.end[kX], job.shape[kX]);
    STOKER_UNROLL
    for (i32 i = 0; i < kCount; i++) {
      if (i && is_run) {
        offsets[i] = offsets[i - 1] + job.stride[kX], inside[i] = true;
        terms[i] = terms[i - 1] + (job.channel_axis == kX);
        continue;
      }
      if (i) cursor.advance();
      offsets[i] = cursor.offset(), inside[i] = cursor.is_inside(), terms[i] = &cursor.terms();
    }
    Pack<float, kCount> values{};
    with_type(job.source_type, [&](auto tag) {
      const auto* source = at<const decltype(tag)>(job.source);
      values = pack_of(width, [&](i32 i) { return convert<float>(inside[i] ? source[offsets[i]] : tag); });
    });
    STOKER_UNROLL
    for (i32 i = 0; i < kCount; i++) {
      if (job.normalizes) values[i] = normalize(values[i], terms[i]->mean, terms[i]->scale, job.shift);
      if (!inside[i]) values[i] = terms[i]->fill;
    }
    store_converted(job.output, job.output_type, first, values);
  });
}

STOKER_SHARED void compute_job(const GatherJob& job, Team<i64> team) {
  const bool copies = job.source_type == job.output_type && !job.normalizes;
  if (copies && job.shape[kX] >= 64 && job.channel_axis != kX) return copy_rows(job, team);
  if (job.normalizes || fits_float(job.source_type)) return convert_packs(job, team);
  for (i64 index = team.number; index < job.count; index += team.size) compute_element(job, index);
}

STOKER_TEAM_KERNEL(gather, 4, GatherJob)
