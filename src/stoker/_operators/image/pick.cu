// The fused pass for images that are not resampled, where each output pixel is one of the source's.
#include "_operators/image/render.cuh"

using namespace stoker;

// Neighbours in the source, as a word each.
template <i32 kCount>
STOKER_SHARED Pack<u32, kCount> load_pixels(const RenderJob& job, Width<kCount> width, i32 y, i32 x) {
  const i32 row = job.y.first + job.y.step * y - job.top, column = job.x.first + job.x.step * x - job.left;
  const u8* from = at<const u8>(job.source) + row * job.pitch + column * job.channels;
  Pack<u32, kCount> pixels;
  with_channels(CHANNELS, [&](auto channels) {
    constexpr i32 kChannels = decltype(channels)::kValue;
    const auto levels = load_pack(Width<kCount * kChannels>{}, from);
    pixels = pack_of(width, [&](i32 i) {
      return bit_cast<u32>(
          pack_of(Width<4>{}, [&](i32 c) { return levels[i * kChannels + lesser(c, kChannels - 1)]; }));
    });
  });
  return pixels;
}

// Those that neighbours in the output show.
template <i32 kCount>
STOKER_SHARED Pack<u32, kCount> pick_pixels(const RenderJob& job, Width<kCount> width, i64 first) {
  i32 y = i32(divide(first, job.x.count)), x = i32(first - i64(y) * job.x.count);
  if (x + kCount <= job.x.count) {
    const bool mirrors = job.x.step < 0;
    const auto pixels = load_pixels(job, width, y, mirrors ? x + kCount - 1 : x);
    return pack_of(width, [&](i32 i) { return mirrors ? pixels[kCount - 1 - i] : pixels[i]; });
  }
  return pack_of(width, [&](i32) {
    if (x == job.x.count) x = 0, y++;
    return load_pixels(job, Width<1>{}, y, x++)[0];
  });
}

STOKER_SHARED void compute_job(const RenderJob& job, Team<i64> team) {
  const auto pick = [&](auto width, i64 first) { return pick_pixels(job, width, first); };
  PixelWriter(job).write(team, 0, i64(job.y.count) * job.x.count, pick);
}

STOKER_TEAM_KERNEL(pick, 6, RenderJob)
