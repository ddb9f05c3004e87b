// Reading a sample's boxes in any layout, and writing out some of them with their labels.
#pragma once
#include "_device/portable.h"

namespace stoker {

// A flat box spans 0 to 1 in z, so that areas and volumes need no separate code.
struct Box {
  float start[3] = {0, 0, 0}, end[3] = {1, 1, 1};

  float volume() const {
    return greater(end[0] - start[0], 0.0f) * greater(end[1] - start[1], 0.0f) * greater(end[2] - start[2], 0.0f);
  }
  Box within(const Box& other) const {
    Box part;
    for (i32 axis = 0; axis < 3; axis++) {
      part.start[axis] = clamp(start[axis], other.start[axis], other.end[axis]);
      part.end[axis] = clamp(end[axis], other.start[axis], other.end[axis]);
    }
    return part;
  }
};

struct Selection {
  i64 count, kept, label_bytes;
  Address boxes, labels, kept_boxes, kept_labels, kept_indices;  // those for labels and indices may be null
  i32 ndim;
  i32 start_column[3], end_column[3], end_is_size[3];

  Box read(i64 index) const {
    const float* row = at<const float>(boxes) + 2 * ndim * index;
    Box box;
    for (i32 axis = 0; axis < ndim; axis++) {
      box.start[axis] = row[start_column[axis]];
      box.end[axis] = row[end_column[axis]] + (end_is_size[axis] ? box.start[axis] : 0);
    }
    return box;
  }

  // Adds `box` to the output, with the label of the input's box `index`.
  void keep(i64 index, const Box& box) {
    float* row = at<float>(kept_boxes) + 2 * ndim * kept;
    for (i32 axis = 0; axis < ndim; axis++) {
      row[start_column[axis]] = box.start[axis];
      row[end_column[axis]] = box.end[axis] - (end_is_size[axis] ? box.start[axis] : 0);
    }
    if (label_bytes)
      memcpy(at<u8>(kept_labels) + kept * label_bytes, at<u8>(labels) + index * label_bytes, label_bytes);
    if (kept_indices) at<i32>(kept_indices)[kept] = i32(index);
    kept++;
  }
};

}  // namespace stoker
