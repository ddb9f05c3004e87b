// Warps on the GPU. A CUDA warp takes a patch of 8 by 4 pixels, whose sources lie on few rows at any angle.
#pragma once
#include "_device/packs.cuh"
#include "_operators/geometry/warp.h"

namespace stoker {

constexpr i32 kWarpTileWidth = 64, kWarpTileHeight = 32, kPatchWidth = 8;

// Bilinear sampling of bytes, with short cuts for points that are well inside the image, or well outside it.
template <i32 kChannels>
class ByteSampler {
 public:
  STOKER_SHARED static bool suits(const WarpJob& job) {
    const Sampler& image = job.source;
    return image.channels == kChannels && image.filter == kWarpLinear && job.mapping != kMapVolume &&
           greater(image.width, image.height) <= 1 << 15;
  }

  STOKER_SHARED explicit ByteSampler(const Sampler& image)
      : image_(image),
        data_(image.data),
        pitch_(image.width * kChannels),
        right_(image.width - 1),
        bottom_(image.height - 1) {}

  STOKER_SHARED void operator()(WarpPoint point, u8* out) const {
    const float x = point.x - 0.5f, y = point.y - 0.5f;
    if (x >= 0 && x < right_ && y >= 0 && y < bottom_)
      return inside(u32(x * kWarpWeightOne), u32(y * kWarpWeightOne), out);
    const bool is_far = x < -1 || x >= right_ + 1 || y < -1 || y >= bottom_ + 1;
    if (!is_far || image_.border != kWarpFill) return sample_bilinear<u8>(image_, point, out);
    STOKER_UNROLL
    for (i32 c = 0; c < kChannels; c++) out[c] = u8(image_.fill[c]);
  }

 private:
  // Two neighbouring pixels.
  STOKER_SHARED static Pack<u8, 8> load_pair(Address from) {
    if (kChannels == 1) return {*at<const u8>(from), *at<const u8>(from + 1)};
    const u32 skipped = from % 4, *words = at<const u32>(from - skipped);
    const u32 first = __ldg(words), second = __ldg(words + 1),
              third = skipped + 2 * kChannels > 8 ? __ldg(words + 2) : 0;
    return bit_cast<Pack<u8, 8>>(Pack<u32, 2>{shifted(first, second, skipped), shifted(second, third, skipped)});
  }

  STOKER_SHARED void inside(u32 x, u32 y, u8* out) const {
    const Address from = data_ + ((y >> kWarpWeightBits) * pitch_ + (x >> kWarpWeightBits) * kChannels);
    const Pack<u8, 8> top = load_pair(from), bottom = load_pair(from + pitch_);
    const ByteWeights weights(x % kWarpWeightOne, y % kWarpWeightOne);
    STOKER_UNROLL
    for (i32 c = 0; c < kChannels; c++)
      out[c] = weights.blend(top[c], top[kChannels + c], bottom[c], bottom[kChannels + c]);
  }

  const Sampler& image_;
  Address data_;
  u32 pitch_;
  float right_, bottom_;
};

// A job whose types are known when it is compiled. One kernel for all of them would take NVRTC ten seconds.
template <class T, class Out>
struct TypedWarpJob : WarpJob {};

// Calls `work(left, right, row)` on each thread, for each of the block's tiles. The rows of a volume are numbered on.
template <class Work>
STOKER_SHARED void for_each_warp_tile(const WarpJob& job, Team<i64> team, Work work) {
  const u32 across = ceil_div(job.width, kWarpTileWidth), rows = u32(job.count) / u32(job.width);
  for (u32 tile = team.number / 256; tile < across * ceil_div<u32>(rows, kWarpTileHeight); tile += team.size / 256) {
    const i32 left = tile % across * kWarpTileWidth;
    const u32 row = tile / across * kWarpTileHeight + threadIdx.x / kPatchWidth;
    work(left, row < rows ? lesser(left + kWarpTileWidth, job.width) : left, row);
  }
}

// Pixels of a few bytes meet in shared memory, so that they leave as whole words.
template <i32 kChannels, class Locate>
STOKER_SHARED void warp_bytes(const WarpJob& job, Team<i64> team, Locate locate) {
  __shared__ Pack<u8, 16> tile[kWarpTileHeight][kWarpTileWidth * kChannels / 16 + 1];
  u8* const staged = tile[threadIdx.x / kPatchWidth]->values;
  const Team<i32> row_team{i32(threadIdx.x % kPatchWidth), kPatchWidth};
  const ByteSampler<kChannels> sample(job.source);
  for_each_warp_tile(job, team, [&](i32 left, i32 right, u32 y) {
    const Address to = job.output + (i64(y) * job.width + left) * kChannels;
    u8* const row = staged + to % 16;
    for (i32 x = left + row_team.number; x < right; x += kPatchWidth)
      sample(locate(x, y), row + (x - left) * kChannels);
    __syncthreads();
    copy_bytes(row_team, to, Address(row), (right - left) * kChannels);
    __syncthreads();
  });
}

// For RGB, with the matrix in registers.
template <i32 kMapping, i32 kTerms>
STOKER_SHARED void warp_by_matrix(const WarpJob& job, Team<i64> team) {
  const auto matrix = pack_of(Width<kTerms>{}, [&](i32 i) { return matrix_of(job)[i]; });
  warp_bytes<3>(job, team, [&](i32 x, i32 y) { return map_pixel<kMapping>(job, matrix.values, x, y, 0); });
}

template <class T, class Out>
STOKER_SHARED void compute_job(const TypedWarpJob<T, Out>& job, Team<i64> team) {
  const auto locate = [&](i32 x, u32 row) {
    const u32 z = job.mapping == kMapVolume ? row / u32(job.height) : 0;
    const i32 y = row - z * job.height;
    WarpPoint point;
    with_mapping(job.mapping,
                 [&](auto tag) { point = map_pixel<decltype(tag)::kValue>(job, matrix_of(job), x, y, z); });
    return point;
  };
  if constexpr (sizeof(Out) == 1) {
    if (ByteSampler<3>::suits(job) && job.mapping == kMapAffine) return warp_by_matrix<kMapAffine, 6>(job, team);
    if (ByteSampler<3>::suits(job) && job.mapping == kMapPerspective)
      return warp_by_matrix<kMapPerspective, 9>(job, team);
    if (ByteSampler<3>::suits(job)) return warp_bytes<3>(job, team, locate);
    if (ByteSampler<1>::suits(job)) return warp_bytes<1>(job, team, locate);
  }
  for_each_warp_tile(job, team, [&](i32 left, i32 right, u32 row) {
    for (i32 x = left + threadIdx.x % kPatchWidth; x < right; x += kPatchWidth)
      sample_point<T>(job, locate(x, row), at<Out>(job.output) + (i64(row) * job.width + x) * job.source.channels);
  });
}

}  // namespace stoker
