#include "_operators/boxes/selection.h"

#include "bindings/samples.h"

namespace stoker {

STOKER_BINDINGS(module) {
  {
    using T = Selection;
    Layout<T>()
        .FIELD(count)
        .FIELD(kept)
        .FIELD(label_bytes)
        .FIELD(boxes)
        .FIELD(labels)
        .FIELD(kept_boxes)
        .FIELD(kept_labels)
        .FIELD(kept_indices)
        .FIELD(ndim)
        .FIELD(start_column)
        .FIELD(end_column)
        .FIELD(end_is_size)
        .publish(module, "BOX_SELECTION");
  }
  {
    using T = CropBoxesJob;
    Layout<T>()
        .FIELD(selection)
        .FIELD(key)
        .FIELD(position)
        .FIELD(thresholds)
        .FIELD(threshold_count)
        .FIELD(attempts)
        .FIELD(total_attempts)
        .FIELD(scaling)
        .FIELD(aspect)
        .FIELD(extents)
        .FIELD(fixed_shape)
        .FIELD(prune_threshold)
        .FIELD(allows_no_crop)
        .FIELD(needs_all_boxes)
        .FIELD(measures_overlap)
        .FIELD(anchor)
        .FIELD(shape)
        .FIELD(gave_up)
        .FIELD(stray_box)
        .publish(module, "CROP_BOXES_JOB");
    bind_samples<T>(module, "crop_boxes", crop_boxes, 16);
  }
  {
    using T = RotateBoxesJob;
    Layout<T>()
        .FIELD(selection)
        .FIELD(cosine)
        .FIELD(sine)
        .FIELD(extents)
        .FIELD(canvas)
        .FIELD(expansion)
        .FIELD(remove_threshold)
        .FIELD(is_relative)
        .publish(module, "ROTATE_BOXES_JOB");
    bind_samples<T>(module, "rotate_boxes", rotate_boxes, 256);
  }
}

}  // namespace stoker
