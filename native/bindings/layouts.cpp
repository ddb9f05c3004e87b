#include "bindings/tables.h"
#include "engine/elements.h"
#include "engine/transfer.h"

namespace stoker {

// Only the fields that Python touches are named.
void bind_layouts(nb::module_& module) {
  {
    using T = Axis;
    Layout<T>()
        .FIELD(origin)
        .FIELD(scale)
        .FIELD(stretch)
        .FIELD(filter)
        .FIELD(size)
        .FIELD(count)
        .FIELD(first)
        .FIELD(step)
        .publish(module, "AXIS");
  }
  {
    using T = ReadJob;
    Layout<T>().FIELD(path).FIELD(offset).FIELD(size).FIELD(data).FIELD(file_size).FIELD(error).publish(module,
                                                                                                        "READ_JOB");
  }
  {
    using T = GatherJob;
    Layout<T>()
        .FIELD(count)
        .FIELD(source)
        .FIELD(output)
        .FIELD(per_channel)
        .FIELD(shape)
        .FIELD(stride)
        .FIELD(begin)
        .FIELD(end)
        .FIELD(source_type)
        .FIELD(output_type)
        .FIELD(channel_axis)
        .FIELD(normalizes)
        .FIELD(shift)
        .publish(module, "GATHER_JOB");
  }
  {
    using T = DrawJob;
    Layout<T>()
        .FIELD(count)
        .FIELD(output)
        .FIELD(choices)
        .FIELD(key)
        .FIELD(position)
        .FIELD(a)
        .FIELD(b)
        .FIELD(distribution)
        .FIELD(output_type)
        .publish(module, "DRAW_JOB");
  }
  {
    using T = ColorJob;
    Layout<T>()
        .FIELD(count)
        .FIELD(source)
        .FIELD(output)
        .FIELD(matrix)
        .FIELD(source_channels)
        .FIELD(output_channels)
        .FIELD(real_matrix)
        .FIELD(output_type)
        .publish(module, "COLOR_JOB");
  }
  {
    using T = ResampleJob;
    Layout<T>()
        .FIELD(count)
        .FIELD(source)
        .FIELD(output)
        .FIELD(inner)
        .FIELD(axis)
        .FIELD(source_type)
        .FIELD(output_type)
        .publish(module, "RESAMPLE_JOB");
  }
}

}  // namespace stoker
