#include "_operators/filters/rows.h"
#include "bindings/kernel.h"

namespace stoker {

STOKER_BINDINGS(module) {
  using T = filters::Stencil;
  Layout<T>()
      .FIELD(count)
      .FIELD(source)
      .FIELD(output)
      .FIELD(extent)
      .FIELD(output_extent)
      .FIELD(channels)
      .FIELD(window)
      .FIELD(anchor)
      .FIELD(weights)
      .FIELD(fill)
      .FIELD(column_weights)
      .FIELD(row_weights)
      .FIELD(addend)
      .FIELD(flips)
      .FIELD(border)
      .FIELD(source_type)
      .FIELD(output_type)
      .FIELD(fill_type)
      .publish(module, "STENCIL_JOB");
  bind_elements<filters::StencilJob<filters::kCorrelate>>(module, "correlate");
  bind_elements<filters::StencilJob<filters::kSeparable>>(module, "separable");
  bind_elements<filters::StencilJob<filters::kMaximum>>(module, "window_maximum");
  bind_elements<filters::StencilJob<filters::kMedian>>(module, "window_median");
}

}  // namespace stoker
