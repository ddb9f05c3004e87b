// Searching for a random window that suits a sample's boxes.
#include <vector>

#include "_operators/boxes/selection.h"
#include "_operators/random/stream.h"
#include "bindings/kernel.h"

namespace stoker {
namespace {

struct CropBoxesJob {
  Selection selection;
  u64 key, position;
  Address thresholds;  // floats
  i64 threshold_count, attempts, total_attempts;
  float scaling[2], aspect[3][2];  // the ranges of x/y, x/z and y/z
  float extents[3];                // of the image; ones if they are not known
  float fixed_shape[3];            // in pixels; zeros for a window of random shape
  float prune_threshold;           // negative to prune by the centre
  i32 allows_no_crop, needs_all_boxes, measures_overlap;
  float anchor[3], shape[3];  // the result
  i32 gave_up;
  i64 stray_box;  // one more than the index of a box that is far outside the image, or zero
};

// Annotations that were rounded to whole pixels overshoot a small image by about this much.
constexpr float kOvershoot = 0.01f;
constexpr i32 kAxisPairs[3][2] = {{0, 1}, {0, 2}, {1, 2}};

struct Window {
  float anchor[3] = {0, 0, 0}, shape[3] = {1, 1, 1};  // as the operator gives them
  Box relative;
};

// A ratio whose range is one value is imposed, keeping the longest side. Others are left to chance.
bool draw_shape(const CropBoxesJob& job, RandomStream& stream, float* shape) {
  const i32 ndim = job.selection.ndim, pairs = ndim == 2 ? 1 : 3;
  double sides[3] = {0, 0, 0};
  auto longest = [&] { return greater(greater(sides[0], sides[1]), sides[2]); };
  for (i32 axis = 0; axis < ndim; axis++)
    sides[axis] = (job.scaling[0] + stream.coarse_unit() * (job.scaling[1] - job.scaling[0])) * job.extents[axis];
  const double drawn = longest();
  bool is_imposed = false;
  for (i32 pair = 0; pair < pairs; pair++) {
    auto [first, second] = kAxisPairs[pair];
    if (job.aspect[pair][0] != job.aspect[pair][1]) continue;
    sides[second] = sides[first] / job.aspect[pair][0], is_imposed = true;
  }
  for (i32 pair = 0; pair < pairs; pair++) {
    double ratio = sides[kAxisPairs[pair][0]] / sides[kAxisPairs[pair][1]];
    if (!(ratio >= job.aspect[pair][0] * (1 - 1e-6) && ratio <= job.aspect[pair][1] * (1 + 1e-6))) return false;
  }
  // An imposed ratio must not push the window out of an oblong image, unless the scaling asks for that.
  double factor = is_imposed ? drawn / longest() : 1;
  for (i32 axis = 0; axis < ndim && is_imposed; axis++) {
    factor = lesser(factor, double(greater(job.scaling[1], 1.0f)) * job.extents[axis] / sides[axis]);
  }
  for (i32 axis = 0; axis < ndim; axis++) shape[axis] = float(sides[axis] * factor / job.extents[axis]);
  return true;
}

bool draw_window(const CropBoxesJob& job, RandomStream& stream, Window& window) {
  const bool is_fixed = job.fixed_shape[0] > 0;
  if (!is_fixed && !draw_shape(job, stream, window.shape)) return false;
  for (i32 axis = 0; axis < job.selection.ndim; axis++) {
    float &anchor = window.anchor[axis], &size = window.shape[axis], extent = is_fixed ? job.extents[axis] : 1;
    if (is_fixed) {
      size = job.fixed_shape[axis];
      i64 slack = i64(extent) - i64(size);
      anchor = float(lesser<i64>(slack, 0) + stream.below(llabs(slack) + 1));
    } else {
      anchor = float(stream.coarse_unit() * (1 - double(size)));
    }
    window.relative.start[axis] = anchor / extent, window.relative.end[axis] = (anchor + size) / extent;
  }
  return true;
}

// The figure that a threshold applies to: the worst box's, or the best's.
float measure(const CropBoxesJob& job, const std::vector<Box>& boxes, const Box& window, float enough) {
  const float window_volume = window.volume();
  float result = job.needs_all_boxes ? 1 : 0;
  for (const Box& box : boxes) {
    float shared = box.within(window).volume();
    float value =
        shared > 0 ? shared / (job.measures_overlap ? box.volume() : box.volume() + window_volume - shared) : 0;
    result = job.needs_all_boxes ? lesser(result, value) : greater(result, value);
    if (job.needs_all_boxes && result <= enough) break;
  }
  return result;
}

bool survives(const CropBoxesJob& job, const Box& box, const Box& window) {
  if (job.prune_threshold >= 0) {
    float shared = box.within(window).volume();
    return shared > 0 && shared >= job.prune_threshold * box.volume();
  }
  for (i32 axis = 0; axis < 3; axis++) {
    float centre = (box.start[axis] + box.end[axis]) / 2;
    if (centre < window.start[axis] || centre >= window.end[axis]) return false;
  }
  return true;
}

// Returns false if the image is to stay whole.
bool search(CropBoxesJob& job, const std::vector<Box>& boxes, Window& best) {
  RandomStream stream(job.key, job.position);
  float best_value = -2;
  for (i64 tried = 0; tried < job.total_attempts;) {
    i64 option = stream.below(job.threshold_count + job.allows_no_crop);
    if (option == job.threshold_count) return false;
    const float threshold = at<const float>(job.thresholds)[option];
    for (i64 attempt = 0; attempt < job.attempts && tried < job.total_attempts; attempt++, tried++) {
      Window window;
      if (!draw_window(job, stream, window)) continue;
      if (boxes.empty()) return best = window, true;
      float value = measure(job, boxes, window.relative, lesser(threshold - 1e-6f, best_value));
      if (value < threshold && value <= best_value) continue;
      bool keeps_any = false;
      for (const Box& box : boxes) keeps_any = keeps_any || survives(job, box, window.relative);
      if (keeps_any && value >= threshold) return best = window, true;
      if (!keeps_any) value = -1;
      if (value > best_value) best = window, best_value = value;
    }
  }
  job.gave_up = true;
  return best_value > -2;
}

}  // namespace

void crop_boxes(CropBoxesJob& job) {
  Selection& selection = job.selection;
  thread_local std::vector<Box> kept_between_calls;
  std::vector<Box>& boxes = kept_between_calls;
  boxes.clear();
  for (i64 i = 0; i < selection.count; i++) {
    Box box = selection.read(i);
    for (i32 axis = 0; axis < selection.ndim; axis++) {
      for (float value : {box.start[axis], box.end[axis]}) {
        if (!(value >= -kOvershoot && value <= 1 + kOvershoot)) return void(job.stray_box = i + 1);
      }
    }
    boxes.push_back(box.within(Box{}));
  }
  Window window;
  const bool crops = search(job, boxes, window);
  if (!crops) window = {};
  memcpy(job.anchor, window.anchor, sizeof job.anchor), memcpy(job.shape, window.shape, sizeof job.shape);
  const Box& frame = window.relative;
  for (i64 i = 0; i < selection.count; i++) {
    if (crops && !survives(job, boxes[i], frame)) continue;
    Box box = boxes[i].within(frame);
    for (i32 axis = 0; axis < selection.ndim; axis++) {
      const float origin = frame.start[axis], size = greater(frame.end[axis] - origin, 1e-30f);
      box.start[axis] = (box.start[axis] - origin) / size, box.end[axis] = (box.end[axis] - origin) / size;
    }
    selection.keep(i, box);
  }
}

STOKER_TABLE(BOX_SELECTION, Selection, count, kept, label_bytes, boxes, labels, kept_boxes, kept_labels, kept_indices,
             ndim, start_column, end_column, end_is_size);
STOKER_TABLE(CROP_BOXES_JOB, CropBoxesJob, selection, key, position, thresholds, threshold_count, attempts,
             total_attempts, scaling, aspect, extents, fixed_shape, prune_threshold, allows_no_crop, needs_all_boxes,
             measures_overlap, anchor, shape, gave_up, stray_box);

STOKER_BINDINGS(module) { bind_samples<CropBoxesJob>(module, "crop_boxes", crop_boxes, 16); }

}  // namespace stoker
