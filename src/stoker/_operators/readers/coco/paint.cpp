// Paints an image's polygons and run-length masks into one map of labels. Where they overlap, the larger label wins.
#include <algorithm>
#include <string_view>

#include "bindings/kernel.h"

namespace stoker {
namespace {

struct PaintJob {
  Address output, labels;
  Address polygons, vertices;  // rows of (mask, first vertex, end), and of (x, y)
  Address run_masks, runs;     // rows of (mask, first run, end), and the lengths
  i64 polygon_count, run_mask_count;
  i32 width, height;
};

// COCO numbers pixels down the columns. A stretch is a range of those numbers.
void paint_stretch(const PaintJob& job, i64 begin, i64 end, i32 label) {
  const i64 width = job.width, height = job.height;
  for (end = lesser(end, width * height); begin < end;) {
    const i64 x = begin / height, top = begin - x * height, bottom = lesser(height, top + end - begin);
    i32* column = at<i32>(job.output) + x;
    for (i64 y = top; y < bottom; y++)
      column[y * width] = column[y * width] ? greater(column[y * width], label) : label;
    begin += bottom - top;
  }
}

// COCO's masks are defined on a grid five times finer than the pixels, where each edge is a digital line.
constexpr i64 kFine = 5;

struct Point {
  i64 x, y;
};

// Adds the number of the first pixel below the edge, in each column whose centre the edge crosses.
void add_crossings(const PaintJob& job, Point from, Point to, std::vector<i64>& crossings) {
  const i64 across = llabs(to.x - from.x), down = llabs(to.y - from.y);
  const bool is_steep = down > across;
  const i64 left = lesser(from.x, to.x), right = greater(from.x, to.x);
  if (!across) return;
  if (is_steep ? from.y > to.y : from.x > to.x) std::swap(from, to);
  const double slope = is_steep ? double(to.x - from.x) / down : double(to.y - from.y) / across;
  auto other_axis = [&](i64 step) { return i64((is_steep ? from.x : from.y) + slope * step + 0.5); };
  for (i64 column = greater<i64>(left, 0) / kFine; column < job.width; column++) {
    const i64 x = column * kFine + kFine / 2;  // the centre lies between this and the next
    if (x < left) continue;
    if (x >= right) break;
    i64 y;
    if (is_steep) {
      i64 before = 0, after = down;
      while (after - before > 1) {
        const i64 middle = (before + after) / 2;
        ((other_axis(middle) > x) == (slope > 0) ? after : before) = middle;
      }
      y = from.y + before;
    } else {
      y = lesser(other_axis(x - from.x), other_axis(x + 1 - from.x));
    }
    crossings.push_back(column * job.height + clamp<i64>((y + kFine / 2) / kFine, 0, job.height));
  }
}

void paint_masks(PaintJob& job) {
  memset(at<i32>(job.output), 0, sizeof(i32) * job.width * job.height);
  const i32* labels = at<const i32>(job.labels);
  auto vertex = [&](i64 index) {
    auto fine = [](double value) { return i64(kFine * (value > -1e8 ? lesser(value, 1e8) : -1e8) + 0.5); };
    return Point{fine(at<const float>(job.vertices)[2 * index]), fine(at<const float>(job.vertices)[2 * index + 1])};
  };
  std::vector<i64> crossings;
  for (i64 i = 0; i < job.polygon_count; i++) {
    const i32* row = at<const i32>(job.polygons) + 3 * i;
    crossings.clear();
    for (i64 v = row[1]; v < row[2]; v++)
      add_crossings(job, vertex(v), vertex(v + 1 < row[2] ? v + 1 : row[1]), crossings);
    std::sort(crossings.begin(), crossings.end());
    for (size_t c = 1; c < crossings.size(); c += 2) paint_stretch(job, crossings[c - 1], crossings[c], labels[row[0]]);
  }
  for (i64 i = 0; i < job.run_mask_count; i++) {
    const i32* row = at<const i32>(job.run_masks) + 3 * i;
    for (i64 run = row[1], pixel = 0; run < row[2]; run++) {
      const i64 length = at<const u32>(job.runs)[run];
      if ((run - row[1]) % 2) paint_stretch(job, pixel, pixel + length, labels[row[0]]);
      pixel += length;
    }
  }
}

// Compressed run lengths are signed numbers, five bits to a character from '0' up, the sixth saying that more follow.
// From the fourth on, each is the change from the run two before. Gives the bytes of u32 lengths, or None for damage.
nb::object expand_runs(nb::bytes text) {
  std::vector<u32> runs;
  i64 value = 0, bits = 0;
  for (char character : std::string_view(text.c_str(), text.size())) {
    const i64 group = character - '0';
    if (group < 0 || group > 63 || bits > 35) return nb::none();
    value += (group & 31) << bits, bits += 5;
    if (group & 32) continue;
    if (group & 16) value -= i64(1) << bits;
    if (runs.size() > 2) value += runs[runs.size() - 2];
    if (value < 0 || value > UINT32_MAX) return nb::none();
    runs.push_back(u32(value));
    value = bits = 0;
  }
  return bits ? nb::none() : nb::object(nb::bytes(runs.data(), runs.size() * sizeof(u32)));
}

}  // namespace

STOKER_TABLE(PAINT_MASKS_JOB, PaintJob, output, labels, polygons, vertices, run_masks, runs, polygon_count,
             run_mask_count, width, height);

STOKER_BINDINGS(module) {
  bind_samples<PaintJob>(module, "paint_masks", paint_masks, 1);
  module.def("expand_runs", expand_runs, nb::sig("def expand_runs(text: bytes, /) -> bytes | None"));
}

}  // namespace stoker
