#include "_operators/color/loops.h"
#include "bindings/kernel.h"

namespace stoker {

STOKER_BINDINGS(module) {
  {
    using T = Adjustment;
    Layout<T>().FIELD(matrix).FIELD(gain).FIELD(offset).FIELD(mixes).FIELD(type).publish(module, "ADJUSTMENT");
  }
  {
    using T = AdjustJob;
    Layout<T>()
        .FIELD(count)
        .FIELD(source)
        .FIELD(output)
        .FIELD(group)
        .FIELD(source_type)
        .FIELD(step_count)
        .FIELD(steps)
        .publish(module, "ADJUST_JOB");
  }
  {
    using T = LookupJob;
    Layout<T>()
        .FIELD(count)
        .FIELD(source)
        .FIELD(output)
        .FIELD(table)
        .FIELD(keys)
        .FIELD(source_type)
        .FIELD(entry_size)
        .publish(module, "LOOKUP_JOB");
  }
  {
    using T = ToneJob;
    Layout<T>()
        .FIELD(count)
        .FIELD(source)
        .FIELD(output)
        .FIELD(workspace)
        .FIELD(channels)
        .FIELD(curve)
        .FIELD(amount)
        .publish(module, "TONE_JOB");
  }
  {
    using T = AugmentJob;
    Layout<T>()
        .FIELD(tone)
        .FIELD(effect)
        .FIELD(height)
        .FIELD(width)
        .FIELD(matrix)
        .FIELD(shape)
        .FIELD(filter)
        .FIELD(border)
        .FIELD(fill)
        .publish(module, "AUGMENT_JOB");
  }
  module.def(
      "augment",
      [](nb::handle job_table) {
        return Step{[jobs = table<AugmentJob>(job_table)](const StepContext& context) {
          context.parallel_for(jobs.size, 1, [&](i64 i) { augment(jobs[i]); });
        }};
      },
      nb::keep_alive<0, 1>());
  bind_elements<AdjustJob>(module, "adjust");
  bind_elements<LookupJob>(module, "lookup");
  bind_elements<ToneJob>(module, "tone");
}

}  // namespace stoker
