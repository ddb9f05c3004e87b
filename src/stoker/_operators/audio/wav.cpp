// Reads the headers of plain WAV files, and converts interleaved samples. Whatever else goes to a library.
#include "_operators/audio/pcm.h"
#include "bindings/kernel.h"
#include "instruction_set.h"
#include "rows.h"

namespace stoker {
namespace {

bool is_named(const u8* bytes, const char* name) { return !memcmp(bytes, name, 4); }

bool is_chunk(const u8* bytes, i64 size) {
  return size >= 8 && std::all_of(bytes, bytes + 4, [](u8 letter) { return letter >= ' ' && letter <= '~'; }) &&
         read_at<u32>(bytes + 4) <= size - 8;
}

// The bytes that a sample takes, or 0 if the format is not plain.
i64 read_format(PcmJob& job, const u8* format, i64 size) {
  constexpr u16 kWhole = 1, kReal = 3, kExtensible = 0xfffe;
  if (size < 16) return 0;
  u16 tag = read_at<u16>(format);
  if (tag == kExtensible && size >= 40) tag = read_at<u16>(format + 24);
  const i64 width = ceil_div<i64>(read_at<u16>(format + 14), 8);
  job.channels = read_at<u16>(format + 2), job.rate = read_at<u32>(format + 4);
  if (!job.channels || read_at<u16>(format + 12) != width * job.channels) return 0;
  if (tag == kWhole && width >= 1 && width <= 4) {
    constexpr i32 kTypes[] = {kU8, kI16, kI24, kI32};
    return job.type = kTypes[width - 1], width;
  }
  if (tag == kReal && (width == 4 || width == 8)) return job.type = width == 4 ? kF32 : kF64, width;
  return 0;
}

// Programs that write to a pipe cannot go back to fill in the length. They leave 0, or about 2**31 or 2**32.
bool is_placeholder(i64 length) { return length >= 0x7f000000 && (length <= 0x80001000 || length >= 0xff000000); }

// Some writers count the header in with the samples, which the file's own length shows. Some count a byte of padding.
bool lacks_frames(const u8* file, i64 size, i64 claimed, i64 left, i64 frame_bytes) {
  const i64 total = read_at<u32>(file + 4);
  const bool counts_header = claimed <= size && (total + 8 <= size || total <= claimed);
  return !counts_header && claimed / frame_bytes > left / frame_bytes;
}

bool read_header(PcmJob& job, const u8* file, i64 size) {
  constexpr i64 kTagBytes = 128;  // of ID3v1
  if (size < 12 || !is_named(file, "RIFF") || !is_named(file + 8, "WAVE")) return false;
  for (i64 start = 20, width = 0; start <= size;) {
    const i64 claimed = read_at<u32>(file + start - 4), left = size - start;
    if (is_named(file + start - 8, "fmt ")) width = read_format(job, file + start, lesser(claimed, left));
    if (is_named(file + start - 8, "data")) {
      if (!width) return false;
      const bool is_streamed = claimed ? is_placeholder(claimed) && claimed > left : !is_chunk(file + start, left);
      job.frame_bytes = width * job.channels;
      job.missing_bytes = !is_streamed && lacks_frames(file, size, claimed, left, job.frame_bytes) ? claimed - left : 0;
      const i64 tag = is_streamed && left >= kTagBytes && !memcmp(file + size - kTagBytes, "TAG", 3) ? kTagBytes : 0;
      job.frames = (is_streamed ? left - tag : lesser(claimed, left)) / job.frame_bytes;
      job.source = Address(file + start);
      return true;
    }
    start += claimed + claimed % 2 + 8;
  }
  return false;
}

template <i32 kType, i64 kChannels>
void mix(float* __restrict to, const u8* samples, i64 first, i64 count, i64 any_channels) {
  const i64 channels = kChannels ? kChannels : any_channels;
  for (i64 i = 0; i < count; i++) to[i] = mean_of_frame<kType>(samples, first + i, channels);
}

template <i32 kType>
void convert_samples(const PcmJob job, i64 begin, i64 end) {
  const u8* samples = at<const u8>(job.source);
  const i64 mixed = job.downmixes ? job.channels : 1;
  if constexpr (kType != kF32 && kType != kF64) {
    if (mixed == 1 && job.output_type == kI16) {
      for (i64 i = begin; i < end; i++) at<i16>(job.output)[i] = i16(read_sample<kType>(samples, i) >> 16);
      return;
    }
    if (mixed == 1 && job.output_type == kI32) {
      for (i64 i = begin; i < end; i++) at<i32>(job.output)[i] = read_sample<kType>(samples, i);
      return;
    }
  }
  constexpr i64 kAtOnce = 2048;
  float values[kAtOnce];
  const float full_scale = job.output_type == kI16 ? 32767.0f : 0x1p31f;
  for (; begin < end; begin += kAtOnce) {
    const i64 count = lesser(kAtOnce, end - begin);
    float* to = job.output_type == kF32 ? at<float>(job.output) + begin : values;
    if (mixed == 1) mix<kType, 1>(to, samples, begin, count, mixed);
    if (mixed == 2) mix<kType, 2>(to, samples, begin, count, mixed);
    if (mixed > 2) mix<kType, 0>(to, samples, begin, count, mixed);
    if (to != values) continue;
    for (i64 i = 0; i < count; i++) values[i] *= full_scale;
    convert_row(Row{job.output, job.output_type, 1}.from(begin), float_row(values), count);
  }
}

// Gives how many of the files are not plain WAV. Their jobs are left with no source.
i64 read_wav_headers(Span<PcmJob> jobs, Array addresses, Array sizes) {
  const Span<Address> files = table<Address>(addresses, jobs.size);
  const Span<i64> lengths = table<i64>(sizes, jobs.size);
  for (Address file : files) __builtin_prefetch(at<const u8>(file));
  i64 others = 0;
  for (i64 i = 0; i < jobs.size; i++) others += !read_header(jobs[i], at<const u8>(files[i]), lengths[i]);
  return others;
}

// Settles what each job will write, and gives how many are refused.
i64 plan_pcm(Span<PcmJob> jobs, bool downmixes, i32 output_type, i64 highest_rate, i64 most_values) {
  i64 refused = 0;
  for (PcmJob& job : jobs) {
    job.count = job.frames * (downmixes ? 1 : job.channels), job.downmixes = downmixes, job.output_type = output_type;
    refused += job.is_refused = job.missing_bytes || job.rate < 1 || job.rate > highest_rate || job.count > most_values;
  }
  return refused;
}

// Whether the jobs turn integers into floats that take at least as much room.
bool expands_integers(Span<PcmJob> jobs) {
  i64 growth = 0;
  for (const PcmJob& job : jobs) {
    if (job.type == kF32 || job.type == kF64 || job.output_type != kF32) return false;
    growth += job.count * i64(sizeof(float)) - job.frames * job.frame_bytes;
  }
  return growth >= 0;
}

}  // namespace

void compute_range(const PcmJob& job, i64 begin, i64 end) {
  vectorized([&] {
    if (job.type == kU8) convert_samples<kU8>(job, begin, end);
    if (job.type == kI16) convert_samples<kI16>(job, begin, end);
    if (job.type == kI24) convert_samples<kI24>(job, begin, end);
    if (job.type == kI32) convert_samples<kI32>(job, begin, end);
    if (job.type == kF32) convert_samples<kF32>(job, begin, end);
    if (job.type == kF64) convert_samples<kF64>(job, begin, end);
  });
}

STOKER_TABLE(PCM_JOB, PcmJob, count, source, output, frames, channels, rate, missing_bytes, frame_bytes, type,
             output_type, downmixes, is_refused);

STOKER_BINDINGS(module) {
  bind_elements<PcmJob>(module, "convert_pcm");
  module.def("expands_integers", expands_integers);
  module.def("plan_pcm", plan_pcm);
  module.def("read_wav_headers", read_wav_headers);
}

}  // namespace stoker
