#include "_operators/geometry/loops.h"
#include "_operators/geometry/warp_cpu.h"
#include "bindings/kernel.h"

namespace stoker {

STOKER_BINDINGS(module) {
  {
    using T = Sampler;
    Layout<T>()
        .FIELD(data)
        .FIELD(width)
        .FIELD(height)
        .FIELD(depth)
        .FIELD(channels)
        .FIELD(type)
        .FIELD(filter)
        .FIELD(border)
        .FIELD(fill)
        .publish(module, "SAMPLER");
  }
  {
    using T = WarpJob;
    Layout<T>()
        .FIELD(count)
        .FIELD(source)
        .FIELD(output)
        .FIELD(width)
        .FIELD(height)
        .FIELD(output_type)
        .FIELD(mapping)
        .FIELD(matrix)
        .FIELD(stored_matrix)
        .FIELD(centre)
        .FIELD(grid)
        .FIELD(reach)
        .FIELD(x_table)
        .FIELD(y_table)
        .FIELD(key)
        .FIELD(position)
        .publish(module, "WARP_JOB");
    bind_elements<T>(module, "warp");
  }
  {
    using T = InverseJob;
    Layout<T>().FIELD(count).FIELD(source).FIELD(output).FIELD(rows).FIELD(columns).publish(module, "INVERSE_JOB");
    bind_elements<T>(module, "invert_matrices");
  }
  {
    using T = PointsJob;
    Layout<T>()
        .FIELD(count)
        .FIELD(source)
        .FIELD(output)
        .FIELD(matrix)
        .FIELD(rows)
        .FIELD(columns)
        .FIELD(source_type)
        .FIELD(output_type)
        .publish(module, "POINTS_JOB");
    bind_elements<T>(module, "transform_points");
  }
  {
    using T = PasteRegion;
    Layout<T>().FIELD(source).FIELD(pitch).FIELD(top).FIELD(left).FIELD(height).FIELD(width).publish(module,
                                                                                                     "PASTE_REGION");
  }
  {
    using T = PasteJob;
    Layout<T>()
        .FIELD(count)
        .FIELD(output)
        .FIELD(regions)
        .FIELD(fill)
        .FIELD(width)
        .FIELD(region_count)
        .FIELD(channels)
        .FIELD(source_type)
        .FIELD(output_type)
        .publish(module, "PASTE_JOB");
    bind_elements<T>(module, "paste");
  }
}

}  // namespace stoker
