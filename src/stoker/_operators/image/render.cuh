// The end of the fused pass on the GPU: from pixels, a word each, to the output's type and layout.
#pragma once
#include "_device/packs.cuh"
#include "_operators/image/render.h"

// Compiling every case takes seconds, so image_view.py asks for the variant with only those that a batch has.
#ifndef OUTPUT_TYPE
#define OUTPUT_TYPE job.output_type
#define CHANNELS job.channels
#endif

namespace stoker {

template <class Visit>
STOKER_SHARED void with_channels(i32 channels, Visit visit) {
  if (channels == 3) return visit(Width<3>{});
  channels == 1 ? visit(Width<1>{}) : channels == 2 ? visit(Width<2>{}) : visit(Width<4>{});
}

// `finish(pixel, channel)` gives an element of the output.
template <i32 kCount, class Finish>
STOKER_SHARED void store_pixels(const RenderJob& job, i64 first, const Pack<u32, kCount>& pixels, Finish finish) {
  auto* output = at<decltype(finish(0, 0))>(job.output);
  if (job.planar || kCount == 1) {
    const i64 step = job.planar ? i64(job.y.count) * job.x.count : 1;
    output += job.planar ? first : first * job.output_channels;
#pragma unroll 1
    for (i32 c = 0; c < job.output_channels; c++, output += step)
      store_pack(output, pack_of(Width<kCount>{}, [&](i32 i) { return finish(pixels[i], c); }));
    return;
  }
  with_channels(job.output_channels, [&](auto channels) {
    constexpr i32 kChannels = decltype(channels)::kValue;
    const auto element = [&](i32 i) { return finish(pixels[i / kChannels], i % kChannels); };
    store_pack(output + first * kChannels, pack_of(Width<kCount * kChannels>{}, element));
  });
}

class PixelWriter {
 public:
  STOKER_SHARED explicit PixelWriter(const RenderJob& job)
      : job_(job), size_(type_size(job.output_type) * (job.planar ? 1 : job.output_channels)) {
    only_moves_ = OUTPUT_TYPE == kU8 && job.output_channels == job.channels && job.shift == 0;
    for (i32 c = 0; c < job.channels; c++) only_moves_ &= job.mean[c] == 0 && job.scale[c] == 1;
  }

  // Writes `count` pixels, from the output's `first` on. `load(width, number)` gives a pack of them.
  template <class Count, class Load>
  STOKER_SHARED void write(Team<Count> team, i64 first, Count count, Load load) const {
    const RenderJob& job = job_;
    for_each_pack<4>(team, count, job.output + first * size_, size_, [&](auto width, Count number) {
      const auto pixels = load(width, number);
      if (OUTPUT_TYPE == kU8 && only_moves_)
        return store_pixels(job, first + number, pixels, [](u32 pixel, i32 c) { return u8(pixel >> 8 * c); });
      with_render_type(OUTPUT_TYPE, [&](auto tag) {
        store_pixels(job, first + number, pixels, [&](u32 pixel, i32 c) {
          const float value = normalize(float(u8(pixel >> 8 * c)), job.mean[c], job.scale[c], job.shift);
          return convert<decltype(tag)>(c < job.channels ? value : job.fill[c]);
        });
      });
    });
  }

 private:
  const RenderJob& job_;
  i32 size_;
  bool only_moves_;
};

}  // namespace stoker
