// clahe.h and clahe.cu on runs of pixels. Look-ups get loops of their own, so that the arithmetic is vectorised.
#include "_operators/filters/clahe.h"

#include "bindings/kernel.h"
#include "instruction_set.h"

namespace stoker {
namespace filters {
namespace {

constexpr i64 kRun = 512;

struct Run {
  i32 first[kRun], second[kRun], third[kRun];

  void set(i64 i, Triple value) { first[i] = value.first, second[i] = value.second, third[i] = value.third; }
};

void lab_to_rgb(const LabTables& tables, const u8* lightness, const u8* a, const u8* b, i64 count, u8* rgb) {
  Run run;
  for (i64 i = 0; i < count; i++)
    run.first[i] = tables.luminance[lightness[i]], run.second[i] = tables.root_of_luminance[lightness[i]];
  for (i64 i = 0; i < count; i++) run.set(i, lab_to_linear(run.first[i], run.second[i], a[i], b[i]));
  for (i64 i = 0; i < count; i++, rgb += 3)
    rgb[0] = tables.srgb[run.first[i]], rgb[1] = tables.srgb[run.second[i]], rgb[2] = tables.srgb[run.third[i]];
}

void write_curve(const Clahe job, i32* __restrict histogram, const i32* more, u8* __restrict curve) {
  i32 excess = 0;
  for (i32 i = 0; i < kLevels; i++) histogram[i] += more[i], excess += greater(histogram[i] - job.limit, 0);
  for (i32 i = 0; i < kLevels; i++) histogram[i] = redistributed(job, histogram[i], i, excess);
  for (i32 i = 0, total = 0; i < kLevels; i++) histogram[i] = total += histogram[i];
  for (i32 i = 0; i < kLevels; i++) curve[i] = curve_value(job, histogram[i]);
}

// For each gap between the tiles of a row, and each level, the four curves' values in one word.
void pack_curves(const Clahe& job, i64 channel, i64 y, u32* packed) {
  for (i64 x = -1; x < job.tiles_x; x++, packed += kLevels) {
    const u8 *a = job.curve(channel, y, x), *b = job.curve(channel, y, x + 1);
    const u8 *c = job.curve(channel, y + 1, x), *d = job.curve(channel, y + 1, x + 1);
    for (i32 i = 0; i < kLevels; i++) packed[i] = a[i] | b[i] << 8 | c[i] << 16 | u32(d[i]) << 24;
  }
}

void find_corners(const u32* packed, const u32* gaps, const u8* levels, i64 step, i64 count, u32* corners) {
  for (i64 i = 0; i < count; i++) corners[i] = packed[gaps[i] + levels[i * step]];
}

void blend_run(const u32* corners, const float* across, float down, i64 count, u8* __restrict values) {
  for (i64 i = 0; i < count; i++) {
    const u32 word = corners[i];
    values[i] = blend(word & 255, word >> 8 & 255, word >> 16 & 255, word >> 24, down, across[i]);
  }
}

void rgb_to_lab(const LabTables& tables, const u8* rgb, i64 count, u8* planes, i64 plane_size) {
  const i32 *linear = tables.linear, *root = tables.cube_root;
  Run run;
  for (i64 i = 0; i < count; i++, rgb += 3) run.set(i, {linear[rgb[0]], linear[rgb[1]], linear[rgb[2]]});
  for (i64 i = 0; i < count; i++) run.set(i, linear_to_xyz(run.first[i], run.second[i], run.third[i]));
  for (i64 i = 0; i < count; i++) run.set(i, {root[run.first[i]], root[run.second[i]], root[run.third[i]]});
  for (i64 i = 0; i < count; i++) {
    const Triple lab = roots_to_lab(run.first[i], run.second[i], run.third[i]);
    planes[i] = u8(lab.first), planes[plane_size + i] = u8(lab.second), planes[2 * plane_size + i] = u8(lab.third);
  }
}

}  // namespace

i64 indivisible_elements(const ClaheJob<kCurves>& job) { return job.tile_height * job.tile_width; }
i64 indivisible_elements(const ClaheJob<kBlend>& job) { return job.width; }

void compute_range(const ClaheJob<kToLab>& job, i64 begin, i64 end) {
  const LabTables& tables = *at<const LabTables>(job.lab_tables);
  for (i64 first = begin; first < end; first += kRun) {
    const u8* rgb = at<const u8>(job.source) + 3 * first;
    vectorized([&] { rgb_to_lab(tables, rgb, lesser(kRun, end - first), at<u8>(job.lab) + first, job.count); });
  }
}

void compute_range(const ClaheJob<kCurves>& shared, i64 begin, i64 end) {
  const Clahe job = shared;
  const i64 area = indivisible_elements(shared);
  for (i64 number = begin / area; number < end / area; number++) {
    const Tile tile(job, number);
    const i64 inside = clamp<i64>(job.width - tile.left, 0, job.tile_width), step = job.channels;
    i32 counts[2][kLevels] = {};  // neighbours are often equal, and would wait for each other's increments
    for (i64 y = 0; y < job.tile_height; y++) {
      const u8 *row = tile.row(job, y), *pixel = row + tile.left * step;
      i64 x = 0;
      for (; x + 2 <= inside; x += 2, pixel += 2 * step) counts[0][pixel[0]]++, counts[1][pixel[step]]++;
      for (; x < job.tile_width; x++) counts[0][row[tile.column(job, x)]]++;
    }
    vectorized([&] { write_curve(job, counts[0], counts[1], at<u8>(job.curves) + number * kLevels); });
  }
}

void compute_range(const ClaheJob<kBlend>& shared, i64 begin, i64 end) {
  const Clahe job = shared;
  std::vector<u32> packed((job.tiles_x + 1) * kLevels), gaps(job.width);
  std::vector<float> shares(job.width);
  for (i64 x = 0; x < job.width; x++) {
    const Between place(x, job.tile_width);
    gaps[x] = lesser<i64>(place.before + 1, job.tiles_x) * kLevels, shares[x] = place.share;
  }
  for (i64 channel = 0; channel < job.channels; channel++) {
    i32 packed_row = -2;
    for (i64 first = begin; first < end; first += job.width) {
      const Between y(first / job.width, job.tile_height);
      if (y.before != packed_row) pack_curves(job, channel, packed_row = y.before, packed.data());
      for (i64 x = 0; x < job.width; x += kRun) {
        const i64 count = lesser(kRun, job.width - x), start = (first + x) * job.channels + channel;
        const u8* levels = job.levels() + start;
        u32 corners[kRun];
        u8 values[kRun], *output = at<u8>(job.output);
        find_corners(packed.data(), &gaps[x], levels, job.channels, count, corners);
        vectorized([&] { blend_run(corners, &shares[x], y.share, count, values); });
        if (job.lab) {
          const LabTables& tables = *at<const LabTables>(job.lab_tables);
          vectorized([&] {
            lab_to_rgb(tables, values, levels + job.count, levels + 2 * job.count, count, output + 3 * start);
          });
        } else if (job.channels == 1) {
          memcpy(output + start, values, count);
        } else {
          for (i64 i = 0; i < count; i++) output[start + i * job.channels] = values[i];
        }
      }
    }
  }
}

}  // namespace filters

STOKER_TABLE(LAB_TABLES, filters::LabTables, linear, cube_root, luminance, root_of_luminance, srgb);
STOKER_TABLE(CLAHE_JOB, filters::Clahe, count, source, output, lab, lab_tables, curves, height, width, channels,
             tiles_y, tiles_x, tile_height, tile_width, limit);

STOKER_BINDINGS(module) {
  bind_elements<filters::ClaheJob<filters::kToLab>>(module, "clahe_to_lab");
  bind_elements<filters::ClaheJob<filters::kCurves>>(module, "clahe_curves");
  bind_elements<filters::ClaheJob<filters::kBlend>>(module, "clahe_blend");
}

}  // namespace stoker
