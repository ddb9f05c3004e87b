// Picking a pixel of a mask, and picking masks out of a table of polygons.
#include <algorithm>
#include <limits>

#include "_operators/random/stream.h"
#include "bindings/kernel.h"
#include "instruction_set.h"

namespace stoker {
namespace {

struct MaskPixelJob {
  i64 count;
  Address mask;
  u64 key, position;
  double low, high;  // foreground lies above `low` and at or below `high`
  i32 type, wants_foreground;
  i64 index;  // the result
};

// The largest T at or below `limit`, which is not below T's lowest.
template <class T>
T round_down(double limit) {
  if constexpr (std::is_integral_v<T>)
    return convert<T>(floor(limit));
  else
    return T(limit) > limit ? std::nextafter(T(limit), -std::numeric_limits<T>::infinity()) : T(limit);
}

// Counts the foreground block by block, so that only the block with the chosen pixel is read again.
template <class T>
void pick_foreground(MaskPixelJob& job, RandomStream& stream) {
  using Value = decltype(widen(T{}));
  constexpr i64 kBlock = 4096;
  constexpr Value kLowest = std::numeric_limits<Value>::lowest();
  if (job.high < double(kLowest)) return;
  const bool has_low = job.low >= double(kLowest);
  const Value low = has_low ? round_down<Value>(job.low) : kLowest, high = round_down<Value>(job.high);
  auto is_foreground = [=](T pixel) { return (!has_low | (widen(pixel) > low)) & (widen(pixel) <= high); };
  const T* mask = at<const T>(job.mask);
  const i64 count = job.count;
  std::vector<i64> before(ceil_div(count, kBlock) + 1);
  vectorized([&] {
    for (i64 block = 0; block * kBlock < count; block++) {
      u16 found = 0;
      for (i64 i = block * kBlock, end = lesser(i + kBlock, count); i < end; i++) found += is_foreground(mask[i]);
      before[block + 1] = before[block] + found;
    }
  });
  if (!before.back()) return;
  i64 chosen = stream.below(before.back());
  i64 block = std::upper_bound(before.begin(), before.end(), chosen) - before.begin() - 1;
  chosen -= before[block];
  for (job.index = block * kBlock; job.index < count - 1; job.index++) {
    if ((chosen -= is_foreground(mask[job.index])) < 0) return;
  }
}

void pick_pixel(MaskPixelJob& job) {
  RandomStream stream(job.key, job.position);
  job.index = stream.below(job.count);
  if (!job.wants_foreground) return;
  with_type(job.type, [&](auto tag) {
    using T = decltype(tag);
    pick_foreground<std::conditional_t<std::is_same_v<T, bool>, u8, T>>(job, stream);
  });
}

enum SelectionError : i32 { kNone, kRepeatedId, kUnknownId, kBadRange };

// With null outputs, it only counts.
struct SelectMasksJob {
  Address ids, polygons, vertices, kept_polygons, kept_vertices;  // ids and polygons are i32
  i64 id_count, polygon_count, vertex_count, vertex_bytes;
  i64 kept_counts[2];  // polygons, then vertices
  i32 reindexes, error, bad_id;
};

void select_masks(SelectMasksJob& job) {
  const i32* ids = at<const i32>(job.ids);
  i64 polygons = 0, vertices = 0;
  for (i64 place = 0; place < job.id_count; place++) {
    const i32 id = job.bad_id = ids[place];
    const i64 before = polygons;
    if (std::find(ids, ids + place, id) != ids + place) return void(job.error = kRepeatedId);
    for (i64 i = 0; i < job.polygon_count; i++) {
      const i32* row = at<const i32>(job.polygons) + 3 * i;
      if (row[0] != id) continue;
      const i64 start = row[1], length = row[2] - start, bytes = job.vertex_bytes;
      if (start < 0 || length < 0 || row[2] > job.vertex_count) return void(job.error = kBadRange);
      if (job.kept_polygons) {
        i32* kept = at<i32>(job.kept_polygons) + 3 * polygons;
        kept[0] = job.reindexes ? i32(place) : id, kept[1] = i32(vertices), kept[2] = i32(vertices + length);
        memcpy(at<u8>(job.kept_vertices) + vertices * bytes, at<u8>(job.vertices) + start * bytes, length * bytes);
      }
      polygons++, vertices += length;
    }
    if (polygons == before) return void(job.error = kUnknownId);
  }
  job.kept_counts[0] = polygons, job.kept_counts[1] = vertices;
}

}  // namespace

STOKER_TABLE(MASK_PIXEL_JOB, MaskPixelJob, count, mask, key, position, low, high, type, wants_foreground, index);
STOKER_TABLE(SELECT_MASKS_JOB, SelectMasksJob, ids, polygons, vertices, kept_polygons, kept_vertices, id_count,
             polygon_count, vertex_count, vertex_bytes, kept_counts, reindexes, error, bad_id);

STOKER_BINDINGS(module) {
  bind_samples<MaskPixelJob>(module, "pick_mask_pixels", pick_pixel, 1);
  bind_samples<SelectMasksJob>(module, "select_masks", select_masks, 256);
}

}  // namespace stoker
