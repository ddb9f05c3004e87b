// Arithmetic over a batch's shapes and addresses. NumPy spends microseconds setting up each of these short loops.
#include "bindings/kernel.h"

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

bool is_uniform(Grid<i64> shapes) {
  for (i64 axis = 0; axis < shapes.columns; axis++) {
    for (i64 i = 1; i < shapes.rows; i++)
      if (shapes(i, axis) != shapes(0, axis)) return false;
  }
  return true;
}

bool is_contiguous(Array address_table, Array shape_table, i64 itemsize) {
  Grid<i64> shapes(shape_table), addresses(address_table, shapes.rows);
  for (i64 i = 0; i + 1 < shapes.rows; i++) {
    if (addresses(i) + volume(shapes, i, itemsize) != addresses(i + 1)) return false;
  }
  return true;
}

}  // namespace

STOKER_BINDINGS(module) {
  module.attr("ABSURD_SIZE") = kAbsurd;
  module.def("find_sizes", [](Grid<i64> shapes, i64 itemsize, Array size_table) {
    Span<i64> sizes = table<i64>(size_table, shapes.rows);
    for (i64 i = 0; i < sizes.size; i++) sizes[i] = volume(shapes, i, itemsize);
  });
  // Gives the total size.
  module.def("find_offsets", [](Grid<i64> shapes, i64 itemsize, Array offset_table) {
    Span<i64> offsets = table<i64>(offset_table, shapes.rows);
    i64 total = 0;
    for (i64 i = 0; i < offsets.size; i++)
      offsets[i] = total, total = lesser(total + volume(shapes, i, itemsize), kAbsurd);
    return total;
  });
  // The first sample whose window reaches outside its extents, or -1.
  module.def("find_outside", [](Array anchor_table, Array size_table, Grid<i64> extents) -> i64 {
    Grid<i64> anchors(anchor_table, extents.rows, extents.columns), sizes(size_table, extents.rows, extents.columns);
    for (i64 i = 0; i < extents.rows; i++) {
      for (i64 axis = 0; axis < extents.columns; axis++)
        if (anchors(i, axis) < 0 || sizes(i, axis) > extents(i, axis) - anchors(i, axis)) return i;
    }
    return -1;
  });
  module.def("is_contiguous", is_contiguous);
  module.def("is_uniform", is_uniform);
  module.def("is_dense", [](Array address_table, Array shape_table, i64 itemsize) {
    return is_uniform(Grid<i64>(shape_table)) && is_contiguous(address_table, shape_table, itemsize);
  });

  // Gives the number of tiles, which is also the table's last entry.
  module.def("find_first_tiles", [](Grid<i64> sizes, i64 tile_size, Array tile_table) {
    Span<i32> first_tiles = table<i32>(tile_table, sizes.rows + 1);
    i64 total = 0;
    for (i64 i = 0; i < sizes.rows; i++) first_tiles[i] = i32(total), total += ceil_div(sizes(i), tile_size);
    if (total >> 31) throw nb::value_error("the batch is too large for one kernel. Lower batch_size.");
    return first_tiles[sizes.rows] = i32(total);
  });
  module.def("total_of", [](Grid<i64> values) {
    i64 total = 0;
    for (i64 i = 0; i < values.rows; i++) total += values(i);
    return total;
  });
  module.def("space_evenly", [](Span<i64> address_table, i64 first, i64 pitch) {
    for (i64& address : address_table) address = first, first += pitch;
  });
  module.def("shift_by", [](Span<i64> address_table, i64 distance) {
    for (i64& address : address_table) address += distance;
  });
  // Whether every value lies in [low, high).
  module.def("all_between", [](Grid<i64> values, i64 low, i64 high) {
    for (i64 i = 0; i < values.rows; i++)
      if (values(i) < low || values(i) >= high) return false;
    return true;
  });
  // Copies a uniform host batch into one array.
  module.def("pack_into", [](Grid<i64> addresses, Span<u8> bytes) {
    const i64 size = addresses.rows ? bytes.size / addresses.rows : 0;
    auto copy_each = [&](auto size) {
      for (i64 i = 0; i < addresses.rows; i++) memcpy(bytes.data + i * size, at<const u8>(addresses(i)), size);
    };
    // Most per-sample arguments are one 32-bit number, whose copy is then a single move.
    if (size) size == 4 ? copy_each(std::integral_constant<i64, 4>()) : copy_each(size);
  });
}

}  // namespace stoker
