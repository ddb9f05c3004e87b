#include "bindings/kernel.h"
#include "instruction_set.h"
#include "sampling.h"
#include "tensor/color.h"

namespace stoker {
namespace {

void bind_sampling(nb::module_& module) {
  module.def("permute", [](nb::handle array, i64 size, u64 key, u64 round) {
    Span<i64> indices = table<i64>(array);
    for (i64 index : indices) {
      if (index < 0 || index >= size) throw nb::index_error("an index to permute is out of range");
    }
    permute(indices, size, key, round);
  });
  module.def("draw_windows", [](nb::handle windows, nb::handle positions, u64 key, double min_area, double max_area,
                                double min_aspect, double max_aspect, i32 attempts) {
    Span<Region> regions = table<Region>(windows);
    draw_windows(regions, table<i64>(positions, regions.size), key,
                 {min_area, max_area, min_aspect, max_aspect, attempts});
  });
}

}  // namespace

void bind_kernels(nb::module_& module) {
  module.attr("BEST_INSTRUCTION_SET") = i32(best_instruction_set());
  module.def("use_instruction_set",
             [](i32 set) { instruction_set = InstructionSet(clamp<i32>(set, 0, best_instruction_set())); });
  bind_elements<GatherJob>(module, "gather");
  bind_elements<ResampleJob>(module, "resample");
  bind_elements<ColorJob>(module, "color");
  bind_elements<DrawJob>(module, "draw");
  bind_sampling(module);
}

}  // namespace stoker
