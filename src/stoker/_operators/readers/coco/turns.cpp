// Finds the orientations of a batch of image files, so that Python need not look at each JPEG and plain PNG.
#include <string_view>

#include "_operators/image/jpeg/header.h"
#include "bindings/kernel.h"

namespace stoker {
namespace {

// The size is as stored. An orientation of zero leaves the file to Python's codecs.
struct Turn {
  i32 orientation, width, height;
};

Turn find_png_turn(std::string_view file) {
  auto number = [&](size_t place) {
    u32 value = 0;
    for (u8 byte : file.substr(place, 4)) value = value << 8 | byte;
    return value;
  };
  for (size_t place = 8; place + 8 <= file.size(); place += size_t(12) + number(place)) {
    const std::string_view type = file.substr(place + 4, 4), keyword = file.substr(place + 8, 3);
    const bool is_text = type == "tEXt" || type == "zTXt" || type == "iTXt";
    if (type == "eXIf" || (is_text && (keyword == "XML" || keyword == "Raw" || keyword == "exi"))) return {};
  }
  return {1, i32(number(16)), i32(number(20))};
}

Turn find_turn(std::string_view file) {
  if (file.size() >= 24 && file.substr(0, 4) == "\x89PNG") return find_png_turn(file);
  const JpegHeader header = parse_jpeg_header(reinterpret_cast<const u8*>(file.data()), file.size());
  return header.route == kNotJpeg ? Turn{} : Turn{header.orientation, header.width, header.height};
}

}  // namespace

STOKER_BINDINGS(module) {
  module.def("find_turns", [](Array address_table, Array size_table, Array turn_table) {
    Span<Turn> turns = table<Turn>(turn_table);
    Span<Address> addresses = table<Address>(address_table, turns.size);
    Span<i64> sizes = table<i64>(size_table, turns.size);
    nb::gil_scoped_release released;
    for (i64 i = 0; i < turns.size; i++) turns[i] = find_turn({at<const char>(addresses[i]), size_t(sizes[i])});
  });
}

}  // namespace stoker
