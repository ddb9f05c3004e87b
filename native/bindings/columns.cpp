// Short loops over a column of integers, with an entry for each sample. NumPy spends microseconds setting each up.
#include "bindings/grid.h"
#include "bindings/kernel.h"

namespace stoker {

STOKER_BINDINGS(module) {
  // Gives the number of tiles, which is also the table's last entry.
  module.def("find_first_tiles", [](nb::handle size_table, i64 tile_size, nb::handle tile_table) {
    Grid<i64> sizes(size_table);
    Span<i32> first_tiles = table<i32>(tile_table, sizes.rows + 1);
    i64 total = 0;
    for (i64 i = 0; i < sizes.rows; i++) first_tiles[i] = i32(total), total += ceil_div(sizes(i), tile_size);
    if (total >> 31) throw nb::value_error("the batch is too large for one kernel. Lower batch_size.");
    return first_tiles[sizes.rows] = i32(total);
  });
  module.def("total_of", [](nb::handle value_table) {
    Grid<i64> values(value_table);
    i64 total = 0;
    for (i64 i = 0; i < values.rows; i++) total += values(i);
    return total;
  });
  module.def("space_evenly", [](nb::handle address_table, i64 first, i64 pitch) {
    for (i64& address : table<i64>(address_table)) address = first, first += pitch;
  });
  module.def("shift_by", [](nb::handle address_table, i64 distance) {
    for (i64& address : table<i64>(address_table)) address += distance;
  });
  // Whether every value lies in [low, high).
  module.def("all_between", [](nb::handle value_table, i64 low, i64 high) {
    Grid<i64> values(value_table);
    for (i64 i = 0; i < values.rows; i++)
      if (values(i) < low || values(i) >= high) return false;
    return true;
  });
  // Copies a uniform host batch into one array.
  module.def("pack_into", [](nb::handle address_table, nb::handle array) {
    Grid<i64> addresses(address_table);
    Span<u8> bytes = table<u8>(array);
    const i64 size = addresses.rows ? bytes.size / addresses.rows : 0;
    auto copy_each = [&](auto size) {
      for (i64 i = 0; i < addresses.rows; i++) memcpy(bytes.data + i * size, at<const u8>(addresses(i)), size);
    };
    // Most per-sample arguments are one 32-bit number, whose copy is then a single move.
    if (size) size == 4 ? copy_each(std::integral_constant<i64, 4>()) : copy_each(size);
  });
}

}  // namespace stoker
