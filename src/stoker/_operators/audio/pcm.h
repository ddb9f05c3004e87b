// Interleaved samples as a WAV file stores them, at any alignment.
#pragma once
#include "_data/convert.h"

namespace stoker {

constexpr i32 kI24 = 100;  // beside the numbers of Type

struct PcmJob {
  i64 count;
  Address source, output;
  i64 frames, channels, rate;
  i64 frame_bytes, missing_bytes;
  i32 type, output_type;
  i32 downmixes, is_refused;
};

template <class T>
STOKER_SHARED T read_at(const u8* bytes) {
  T value;
  memcpy(&value, bytes, sizeof value);
  return value;
}

// Integers come at the top of 32 bits, whatever their width.
template <i32 kType>
STOKER_SHARED auto read_sample(const u8* samples, i64 i) {
  if constexpr (kType == kU8) {
    return (i32(samples[i]) - 128) * (1 << 24);
  } else if constexpr (kType == kI16) {
    return read_at<i16>(samples + 2 * i) * (1 << 16);
  } else if constexpr (kType == kI24) {
    return read_at<i32>(samples + 3 * i - 1) & ~0xff;  // the byte before the first sample is the header's last
  } else if constexpr (kType == kI32) {
    return read_at<i32>(samples + 4 * i);
  } else if constexpr (kType == kF32) {
    return read_at<float>(samples + 4 * i);
  } else {
    return float(read_at<double>(samples + 8 * i));
  }
}

STOKER_SHARED float as_real(i32 sample) { return float(sample) * 0x1p-31f; }
STOKER_SHARED float as_real(float sample) { return sample; }

template <i32 kType>
STOKER_SHARED float mean_of_frame(const u8* samples, i64 frame, i64 channels) {
  float total = as_real(read_sample<kType>(samples, frame * channels));
  for (i64 c = 1; c < channels; c++) total += as_real(read_sample<kType>(samples, frame * channels + c));
  return total * (1.0f / float(channels));
}

// From integers to float32, which is all that the GPU does. The CPU has loops of its own, for every type.
STOKER_SHARED void compute_element(const PcmJob& job, i64 index) {
  const u8* samples = at<const u8>(job.source);
  const i64 mixed = job.downmixes ? job.channels : 1;
  at<float>(job.output)[index] = job.type == kI16   ? mean_of_frame<kI16>(samples, index, mixed)
                                 : job.type == kU8  ? mean_of_frame<kU8>(samples, index, mixed)
                                 : job.type == kI24 ? mean_of_frame<kI24>(samples, index, mixed)
                                                    : mean_of_frame<kI32>(samples, index, mixed);
}

}  // namespace stoker
