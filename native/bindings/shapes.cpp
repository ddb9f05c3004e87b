// Arithmetic over a batch's shapes. NumPy spends microseconds setting up each of these short reductions.
#include "bindings/grid.h"

namespace stoker {
namespace {

constexpr i64 kAbsurd = i64(1) << 46;

// Saturates, so that a size that no memory could hold does not wrap into one that fits.
i64 volume(const Grid<i64>& shapes, i64 sample, i64 factor) {
  for (i64 axis = 0; axis < shapes.columns; axis++) {
    if (shapes(sample, axis) < 0) throw nb::value_error("a shape cannot be negative.");
    if (__builtin_mul_overflow(factor, shapes(sample, axis), &factor) || factor > kAbsurd) factor = kAbsurd;
  }
  return factor;
}

bool is_uniform(nb::handle shape_table) {
  Grid<i64> shapes(shape_table);
  for (i64 axis = 0; axis < shapes.columns; axis++) {
    for (i64 i = 1; i < shapes.rows; i++)
      if (shapes(i, axis) != shapes(0, axis)) return false;
  }
  return true;
}

bool is_contiguous(nb::handle address_table, nb::handle shape_table, i64 itemsize) {
  Grid<i64> shapes(shape_table), addresses(address_table, shapes.rows);
  for (i64 i = 0; i + 1 < shapes.rows; i++) {
    if (addresses(i) + volume(shapes, i, itemsize) != addresses(i + 1)) return false;
  }
  return true;
}

}  // namespace

void bind_shapes(nb::module_& module) {
  module.attr("ABSURD_SIZE") = kAbsurd;
  module.def("find_sizes", [](nb::handle shape_table, i64 itemsize, nb::handle size_table) {
    Grid<i64> shapes(shape_table);
    Span<i64> sizes = table<i64>(size_table, shapes.rows);
    for (i64 i = 0; i < sizes.size; i++) sizes[i] = volume(shapes, i, itemsize);
  });
  // Gives the total size.
  module.def("find_offsets", [](nb::handle shape_table, i64 itemsize, nb::handle offset_table) {
    Grid<i64> shapes(shape_table);
    Span<i64> offsets = table<i64>(offset_table, shapes.rows);
    i64 total = 0;
    for (i64 i = 0; i < offsets.size; i++)
      offsets[i] = total, total = lesser(total + volume(shapes, i, itemsize), kAbsurd);
    return total;
  });
  // The first sample whose window reaches outside its extents, or -1.
  module.def("find_outside", [](nb::handle anchor_table, nb::handle size_table, nb::handle extent_table) -> i64 {
    Grid<i64> extents(extent_table);
    Grid<i64> anchors(anchor_table, extents.rows, extents.columns), sizes(size_table, extents.rows, extents.columns);
    for (i64 i = 0; i < extents.rows; i++) {
      for (i64 axis = 0; axis < extents.columns; axis++)
        if (anchors(i, axis) < 0 || sizes(i, axis) > extents(i, axis) - anchors(i, axis)) return i;
    }
    return -1;
  });
  module.def("is_contiguous", is_contiguous);
  module.def("is_uniform", is_uniform);
  module.def("is_dense", [](nb::handle address_table, nb::handle shape_table, i64 itemsize) {
    return is_uniform(shape_table) && is_contiguous(address_table, shape_table, itemsize);
  });
}

}  // namespace stoker
