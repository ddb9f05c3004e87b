#include "_operators/image/color_cpu.h"
#include "_operators/random/sampling.h"
#include "bindings/grid.h"
#include "bindings/kernel.h"
#include "instruction_set.h"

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
  // Each row of the result is a window's top, left, height and width.
  module.def("draw_windows",
             [](nb::handle extent_table, nb::handle positions, u64 key, double min_area, double max_area,
                double min_aspect, double max_aspect, i32 attempts, nb::handle result) {
               Grid<i64> extents(extent_table, -1, 2);
               std::vector<Region> windows(extents.rows);
               for (i64 i = 0; i < extents.rows; i++) windows[i] = {0, 0, i32(extents(i, 0)), i32(extents(i, 1))};
               draw_windows({windows.data(), extents.rows}, table<i64>(positions, extents.rows), key,
                            {min_area, max_area, min_aspect, max_aspect, attempts});
               i64* row = table<i64>(result, 4 * extents.rows).data;
               for (const Region& window : windows)
                 *row++ = window.top, *row++ = window.left, *row++ = window.height, *row++ = window.width;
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
