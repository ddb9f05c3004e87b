// A warp maps each output pixel to a point of the source, and samples the source there.
#pragma once
#include "_operators/geometry/sampler.h"
#include "_operators/random/philox.h"

namespace stoker {

// `Mapping` in warping.py.
enum WarpMapping : i32 { kMapAffine, kMapVolume, kMapPerspective, kMapTables, kMapWaves, kMapSphere, kMapJitter };

struct WarpJob {
  i64 count;  // output pixels, fewer than 2^31
  Sampler source;
  Address output;
  i32 width, height;  // of the output
  i32 output_type;    // the source's, or float
  i32 mapping;
  float matrix[12];       // from output to source, by rows: 2x3, 3x4 or 3x3
  Address stored_matrix;  // if not null, it is read instead
  float centre;           // of pixel 0, in the coordinates of a perspective matrix or of tables: 0.5 or 0
  float grid;  // if not zero, their points are rounded to this many steps a pixel, and ties go to the even one
  i32 reach;   // of jitter
  Address x_table, y_table;  // floats: a coordinate for each pixel; for waves, a shift for each row and each column
  u64 key, position;         // of jitter's draws
};

STOKER_SHARED const float* matrix_of(const WarpJob& job) {
  return job.stored_matrix ? at<const float>(job.stored_matrix) : job.matrix;
}

STOKER_SHARED float project(const float* row, float x, float y) { return row[0] * x + (row[1] * y + row[2]); }

STOKER_SHARED WarpPoint affine_point(const float* matrix, i32 x, i32 y) {
  return {project(matrix, x + 0.5f, y + 0.5f), project(matrix + 3, x + 0.5f, y + 0.5f), 0};
}

STOKER_SHARED float from_centre(const WarpJob& job, float coordinate) {
  float centred = coordinate - job.centre, snapped = rintf(centred * job.grid) * (1 / job.grid);
  return (job.grid ? snapped : centred) + 0.5f;
}

template <i32 kMapping>
STOKER_SHARED WarpPoint map_pixel(const WarpJob& job, const float* matrix, i32 x, i32 y, i32 z) {
  if constexpr (kMapping == kMapAffine) {
    return affine_point(matrix, x, y);
  } else if constexpr (kMapping == kMapVolume) {
    auto along = [&](const float* row) { return row[0] * (x + 0.5f) + project(row + 1, y + 0.5f, z + 0.5f); };
    return {along(matrix), along(matrix + 4), along(matrix + 8)};
  } else if constexpr (kMapping == kMapPerspective) {
    float u = x + job.centre, v = y + job.centre, w = project(matrix + 6, u, v);
    return {from_centre(job, project(matrix, u, v) / w), from_centre(job, project(matrix + 3, u, v) / w), 0};
  } else if constexpr (kMapping == kMapTables) {
    i64 index = i64(y) * job.width + x;
    return {from_centre(job, at<const float>(job.x_table)[index]),
            from_centre(job, at<const float>(job.y_table)[index]), 0};
  } else if constexpr (kMapping == kMapWaves) {
    return {x + at<const float>(job.x_table)[y], y + at<const float>(job.y_table)[x], 0};
  } else if constexpr (kMapping == kMapSphere) {
    float middle_x = job.width * 0.5f, middle_y = job.height * 0.5f;
    float u = x + 0.5f - middle_x, v = y + 0.5f - middle_y;
    float radius = greater(greater(job.width, job.height) / 2, 1);  // whole, as in DALI
    float scale = sqrtf(u * u + v * v) / radius;
    return {middle_x + scale * u, middle_y + scale * v, 0};
  } else {
    u64 bits = philox(job.key, job.position, u64(y) * job.width + x).first, choices = 2 * u64(job.reach) + 1;
    i32 u = x + i32(u32(bits) * choices >> 32) - job.reach, v = y + i32((bits >> 32) * choices >> 32) - job.reach;
    return {float(clamp(u, 0, job.width - 1)), float(clamp(v, 0, job.height - 1)), 0};
  }
}

template <i32 kNumber>
struct MappingTag {
  static constexpr i32 kValue = kNumber;
};

template <class Visit>
STOKER_SHARED void with_mapping(i32 mapping, Visit visit) {
  if (mapping == kMapAffine) return visit(MappingTag<kMapAffine>{});
  if (mapping == kMapVolume) return visit(MappingTag<kMapVolume>{});
  if (mapping == kMapPerspective) return visit(MappingTag<kMapPerspective>{});
  if (mapping == kMapTables) return visit(MappingTag<kMapTables>{});
  if (mapping == kMapWaves) return visit(MappingTag<kMapWaves>{});
  if (mapping == kMapSphere) return visit(MappingTag<kMapSphere>{});
  visit(MappingTag<kMapJitter>{});
}

template <class T, class Out>
STOKER_SHARED void sample_point(const WarpJob& job, WarpPoint point, Out* out) {
  if (job.mapping == kMapVolume && job.source.filter == kWarpLinear) return sample_trilinear<T>(job.source, point, out);
  sample_image<T>(job.source, point, out);
}

// One pixel of an affine warp of bytes, for kernels that do other work in the same launch.
STOKER_SHARED void warp_affine_pixel(const WarpJob& job, i32 x, i32 y, u8* out) {
  WarpPoint point = affine_point(job.matrix, x, y);
  if (job.source.filter == kWarpNearest) return sample_nearest<u8>(job.source, point, out);
  sample_bilinear<u8>(job.source, point, out);
}

}  // namespace stoker
