// Contrast-limited adaptive histogram equalisation: a curve for each tile, and a blend of four curves for each pixel.
#pragma once
#include "_operators/filters/lab.h"
#include "_operators/filters/stencil.h"

namespace stoker::filters {

enum ClaheStage : i32 { kToLab, kCurves, kBlend };
constexpr i32 kLevels = 256;

struct Clahe {
  i64 count;  // pixels; for kCurves, of all the tiles of all the channels
  Address source, output;
  Address lab, lab_tables;      // planes of L, a and b, if it is L that is equalised; else null
  Address curves;               // bytes: (channels, tiles_y, tiles_x, kLevels)
  i64 height, width, channels;  // only those that are equalised
  i64 tiles_y, tiles_x, tile_height, tile_width;
  i32 limit;  // of a histogram's bins

  STOKER_SHARED const u8* levels() const { return at<const u8>(lab ? lab : source); }
  STOKER_SHARED const u8* curve(i64 channel, i64 y, i64 x) const {
    const i64 row = channel * tiles_y + clamp<i64>(y, 0, tiles_y - 1);
    return at<const u8>(curves) + (row * tiles_x + clamp<i64>(x, 0, tiles_x - 1)) * kLevels;
  }
};

template <ClaheStage kStage>
struct ClaheJob : Clahe {};

STOKER_SHARED void compute_element(const ClaheJob<kToLab>& job, i64 index) {
  const LabTables& tables = *at<const LabTables>(job.lab_tables);
  const u8* rgb = at<const u8>(job.source) + 3 * index;
  const Triple xyz = linear_to_xyz(tables.linear[rgb[0]], tables.linear[rgb[1]], tables.linear[rgb[2]]);
  const Triple lab =
      roots_to_lab(tables.cube_root[xyz.first], tables.cube_root[xyz.second], tables.cube_root[xyz.third]);
  u8* planes = at<u8>(job.lab) + index;
  planes[0] = u8(lab.first), planes[job.count] = u8(lab.second), planes[2 * job.count] = u8(lab.third);
}

// The pixels of the tile that gives one of the curves. Tiles that overhang the image see its reflection.
struct Tile {
  i64 channel, top, left;

  STOKER_SHARED Tile(const Clahe& job, i64 number)
      : channel(number / (job.tiles_y * job.tiles_x)),
        top(number / job.tiles_x % job.tiles_y * job.tile_height),
        left(number % job.tiles_x * job.tile_width) {}

  STOKER_SHARED const u8* row(const Clahe& job, i64 y) const {
    return job.levels() + resolve(top + y, job.height, kReflect101) * job.width * job.channels + channel;
  }
  STOKER_SHARED i64 column(const Clahe& job, i64 x) const {
    return resolve(left + x, job.width, kReflect101) * job.channels;
  }
};

// A bin's count once it is clipped, and has its share of the `excess` that was clipped from all of them.
STOKER_SHARED i32 redistributed(const Clahe& job, i32 count, i32 level, i32 excess) {
  const i32 rest = excess % kLevels, step = kLevels / greater(rest, 1);
  const i32 steps = level * (65536 / step + 1) >> 16;  // level / step, in a form that vectors have
  return lesser(count, job.limit) + excess / kLevels + ((steps * step == level) & (steps < rest));
}

STOKER_SHARED u8 curve_value(const Clahe& job, i32 pixels_up_to_level) {
  return u8(i32(rintf(float(pixels_up_to_level) * (255.f / float(job.tile_height * job.tile_width)))));
}

// A place between the middles of two tiles.
struct Between {
  i32 before;
  float share;  // of the tile after

  STOKER_SHARED Between(i64 place, i64 tile_size) {
    const float tiles = float(place) * (1.f / float(tile_size)) - 0.5f, whole = floorf(tiles);
    before = i32(whole), share = tiles - whole;
  }
};

STOKER_SHARED u8 blend(i32 top_left, i32 top_right, i32 bottom_left, i32 bottom_right, float down, float across) {
  const float top = float(top_left) * (1 - across) + float(top_right) * across;
  const float bottom = float(bottom_left) * (1 - across) + float(bottom_right) * across;
  return u8(i32(rintf(top * (1 - down) + bottom * down)));
}

STOKER_SHARED void compute_element(const ClaheJob<kBlend>& job, i64 index) {
  const Between y(index / job.width, job.tile_height), x(index % job.width, job.tile_width);
  u8* output = at<u8>(job.output);
  for (i64 channel = 0; channel < job.channels; channel++) {
    const u8 level = job.levels()[index * job.channels + channel];
    auto corner = [&](i32 down, i32 across) { return job.curve(channel, y.before + down, x.before + across)[level]; };
    const u8 value = blend(corner(0, 0), corner(0, 1), corner(1, 0), corner(1, 1), y.share, x.share);
    if (!job.lab) {
      output[index * job.channels + channel] = value;
      continue;
    }
    const LabTables& tables = *at<const LabTables>(job.lab_tables);
    const u8* planes = job.levels() + index;
    const Triple rgb = lab_to_linear(tables.luminance[value], tables.root_of_luminance[value], planes[job.count],
                                     planes[2 * job.count]);
    u8* pixel = output + 3 * index;
    pixel[0] = tables.srgb[rgb.first], pixel[1] = tables.srgb[rgb.second], pixel[2] = tables.srgb[rgb.third];
  }
}

}  // namespace stoker::filters
