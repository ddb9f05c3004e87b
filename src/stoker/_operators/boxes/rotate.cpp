// Turning boxes about the centre of their image.
#include "_operators/boxes/selection.h"
#include "bindings/kernel.h"

namespace stoker {

struct RotateBoxesJob {
  Selection selection;
  double cosine, sine;
  double extents[2], canvas[2];  // x, then y
  float expansion;               // from 0, for boxes that keep their size, to 1, for those that enclose the turned box
  float remove_threshold;
  i32 is_relative;
};

void rotate_boxes(RotateBoxesJob& job) {
  const double cosine = fabs(job.cosine), sine = fabs(job.sine);
  Box canvas;
  canvas.end[0] = float(job.canvas[0]), canvas.end[1] = float(job.canvas[1]);
  for (i64 i = 0; i < job.selection.count; i++) {
    Box box = job.selection.read(i);
    double centre[2], size[2];
    for (i32 axis = 0; axis < 2; axis++) {
      const double unit = job.is_relative ? job.extents[axis] : 1;
      centre[axis] = (double(box.start[axis]) + box.end[axis]) / 2 * unit - job.extents[axis] / 2;
      size[axis] = (double(box.end[axis]) - box.start[axis]) * unit;
    }
    const double turned[2] = {job.cosine * centre[0] + job.sine * centre[1],
                              job.cosine * centre[1] - job.sine * centre[0]};
    for (i32 axis = 0; axis < 2; axis++) {
      const double enclosing = cosine * size[axis] + sine * size[1 - axis], own = size[sine > cosine ? 1 - axis : axis];
      const double half = (own + job.expansion * (enclosing - own)) / 2, middle = turned[axis] + job.canvas[axis] / 2;
      box.start[axis] = float(middle - half), box.end[axis] = float(middle + half);
    }
    Box part = box.within(canvas);
    if (part.volume() < job.remove_threshold * box.volume() * (1 - 1e-6f)) continue;
    for (i32 axis = 0; axis < 2 && job.is_relative; axis++) {
      part.start[axis] /= canvas.end[axis], part.end[axis] /= canvas.end[axis];
    }
    job.selection.keep(i, part);
  }
}

STOKER_TABLE(ROTATE_BOXES_JOB, RotateBoxesJob, selection, cosine, sine, extents, canvas, expansion, remove_threshold,
             is_relative);

STOKER_BINDINGS(module) { bind_samples<RotateBoxesJob>(module, "rotate_boxes", rotate_boxes, 256); }

}  // namespace stoker
