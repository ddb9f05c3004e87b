// Turns a COCO annotation file into flat tables, in the file's order.
#include <nanobind/ndarray.h>

#include <cmath>
#include <unordered_map>

#include "bindings/kernel.h"
#include "coco/json.h"

namespace stoker {
namespace {

// An id that is no int64 is kFirstText plus its place in a list of texts.
constexpr i64 kFirstText = INT64_MIN, kLowestNumber = kFirstText + (i64(1) << 32), kAbsent = kLowestNumber - 1;

struct CocoImage {
  i64 id = kAbsent;
  i32 size[2] = {};  // width and height; zero if not given
};

struct CocoAnnotation {
  i64 image = kAbsent, category = kAbsent;
  float box[4] = {NAN};
  i32 is_crowd = 0, polygon_count = 0, vertex_count = 0, run_count = 0;
  i32 mask_size[2] = {};  // of a run-length mask: width and height
};

class CocoParser {
 public:
  CocoParser(std::string_view text, bool wants_polygons, bool wants_runs)
      : json_(text), wants_polygons_(wants_polygons), wants_runs_(wants_runs) {}

  void parse() {
    json_.read_object("a COCO file, unlike a list of results,", [&](std::string_view key) {
      if (json_.take("null")) return;
      if (key == "images")
        json_.read_list("'images'", [&] { read_image(); });
      else if (key == "annotations")
        json_.read_list("'annotations'", [&] { read_annotation(); });
      else if (key == "categories")
        json_.read_list("'categories'", [&] { read_category(); });
      else
        json_.skip();
    });
    json_.finish();
  }

  std::vector<CocoImage> images;
  std::vector<CocoAnnotation> annotations;
  std::vector<i64> categories;
  std::vector<i32> polygon_sizes;
  std::vector<float> vertices;
  std::vector<u32> runs;
  std::string names;
  std::unordered_map<std::string, i64> texts;

 private:
  void need(bool is_there, const char* list, size_t index, const char* key) {
    if (!is_there) json_.fail(std::string(list) + "[" + std::to_string(index) + "] has no '" + key + "'");
  }

  // 7, 7.0 and "7" are one id. "007" is another.
  i64 read_id() {
    const bool is_quoted = json_.peek() == '"';
    std::string_view word = is_quoted ? json_.read_string("") : json_.read_word();
    i64 id = 0;
    double real = 0;
    if (JsonReader::parse(word, id) && id >= kLowestNumber && (!is_quoted || std::to_string(id) == word)) return id;
    if (!is_quoted && (word.empty() || word.find_first_not_of("-0123456789") != word.npos)) {
      if (JsonReader::parse(word, real) && fabs(real) < 0x1p53 && real == floor(real)) return i64(real);
      json_.fail("an id must be a whole number or a string, not " + JsonReader::quote(word));
    }
    return kFirstText + texts.try_emplace(std::string(word), i64(texts.size())).first->second;
  }

  i64 read_count(const char* what, double most = INT32_MAX) {
    const double value = json_.read_number(what);
    if (!(value >= 0 && value <= most) || value != floor(value))
      json_.fail(std::string(what) + " must be a count of pixels");
    return i64(value);
  }

  float read_coordinate(const char* what) {
    const float value = float(json_.read_number(what));
    if (!std::isfinite(value)) json_.fail(std::string(what) + " must be finite");
    return value;
  }

  bool read_flag() {
    std::string_view word = json_.peek() == '"' ? json_.read_string("") : json_.read_word();
    double number = 0;
    if (word == "true" || word == "True" || word == "false" || word == "False") return word.size() == 4;
    if (!JsonReader::parse(word, number) || number != number) json_.fail("'iscrowd' must be 0, 1, true or false");
    return number != 0;
  }

  void read_image() {
    CocoImage image;
    std::string name;
    json_.read_object("an image", [&](std::string_view key) {
      if (json_.take("null")) return;
      if (key == "id")
        image.id = read_id();
      else if (key == "width")
        image.size[0] = i32(read_count("'width'"));
      else if (key == "height")
        image.size[1] = i32(read_count("'height'"));
      else if (key == "file_name")
        name = json_.read_string("'file_name'");
      else
        json_.skip();
    });
    need(image.id != kAbsent, "images", images.size(), "id");
    need(!name.empty(), "images", images.size(), "file_name");
    if (name.find('\0') != name.npos) json_.fail("a file name cannot contain a NUL");
    names.append(name).push_back('\0');
    images.push_back(image);
  }

  void read_category() {
    i64 id = kAbsent;
    json_.read_object("a category", [&](std::string_view key) { key == "id" ? void(id = read_id()) : json_.skip(); });
    need(id != kAbsent, "categories", categories.size(), "id");
    categories.push_back(id);
  }

  void read_annotation() {
    CocoAnnotation annotation;
    json_.read_object("an annotation", [&](std::string_view key) {
      if (json_.take("null")) return;
      if (key == "image_id")
        annotation.image = read_id();
      else if (key == "category_id")
        annotation.category = read_id();
      else if (key == "bbox")
        read_box(annotation);
      else if (key == "iscrowd")
        annotation.is_crowd = read_flag();
      else if (key == "segmentation" && json_.peek() == '{' && wants_runs_)
        read_runs(annotation);
      else if (key == "segmentation" && json_.peek() != '{' && wants_polygons_)
        read_polygons(annotation);
      else
        json_.skip();
    });
    need(annotation.image != kAbsent, "annotations", annotations.size(), "image_id");
    need(annotation.category != kAbsent, "annotations", annotations.size(), "category_id");
    need(!std::isnan(annotation.box[0]), "annotations", annotations.size(), "bbox");
    annotations.push_back(annotation);
  }

  void read_box(CocoAnnotation& annotation) {
    i64 count = 0;
    json_.read_list("'bbox'", [&] { annotation.box[count++ % 4] = read_coordinate("a value of 'bbox'"); });
    if (count != 4) json_.fail("'bbox' must be [x, y, width, height], but has " + std::to_string(count) + " values");
  }

  // A list of polygons, or as some tools write it, the coordinates of just one.
  void read_polygons(CocoAnnotation& annotation) {
    size_t first = vertices.size();
    auto add_coordinate = [&] { vertices.push_back(read_coordinate("a polygon's coordinate")); };
    auto close = [&] {
      const size_t count = vertices.size() - first;
      if (count % 2) json_.fail("a polygon must have an x and a y for each vertex");
      if (count / 2 > size_t(INT32_MAX - annotation.vertex_count)) json_.fail("a mask has too many vertices");
      if (count)
        polygon_sizes.push_back(i32(count / 2)), annotation.polygon_count++, annotation.vertex_count += count / 2;
      first = vertices.size();
    };
    json_.read_list("'segmentation'", [&] {
      if (json_.peek() != '[' || first != vertices.size()) return add_coordinate();
      json_.read_list("a polygon", add_coordinate);
      close();
    });
    close();
  }

  void read_runs(CocoAnnotation& annotation) {
    const size_t first = runs.size();
    i64 sides = 0, total = 0;
    json_.read_object("'segmentation'", [&](std::string_view key) {
      if (key == "size")
        json_.read_list("'size'", [&] { annotation.mask_size[++sides % 2] = i32(read_count("'size'")); });
      else if (key != "counts")
        json_.skip();
      else if (json_.peek() == '"')
        expand_runs(json_.read_string(""));
      else
        json_.read_list("'counts'", [&] { runs.push_back(u32(read_count("a run", UINT32_MAX))); });
    });
    if (!sides && runs.size() == first) return;
    for (size_t i = first; i < runs.size(); i++) total += runs[i];
    if (sides != 2 || total != i64(annotation.mask_size[0]) * annotation.mask_size[1] || annotation.run_count) {
      json_.fail("a mask's 'counts' total " + std::to_string(total) + ", which must be the product of its 'size'");
    }
    annotation.run_count = i32(runs.size() - first);
  }

  // Signed numbers, five bits to a character from '0' up, the sixth saying that more follow. From the fourth on, each
  // is the change from the run two before.
  void expand_runs(std::string_view text) {
    const char* damaged = "a mask's compressed 'counts' are damaged";
    i64 value = 0, bits = 0, count = 0;
    for (char character : text) {
      const i64 group = character - '0';
      if (group < 0 || group > 63 || bits > 35) json_.fail(damaged);
      value += (group & 31) << bits, bits += 5;
      if (group & 32) continue;
      if (group & 16) value -= i64(1) << bits;
      if (count++ > 2) value += runs[runs.size() - 2];
      if (value < 0 || value > UINT32_MAX) json_.fail(damaged);
      runs.push_back(u32(value));
      value = bits = 0;
    }
    if (bits) json_.fail(damaged);
  }

  JsonReader json_;
  bool wants_polygons_, wants_runs_;
};

// The vector's memory as a NumPy array of bytes, with no copy.
template <class T>
nb::object give_away(std::vector<T>& values) {
  values.reserve(1);
  auto* owned = new std::vector<T>(std::move(values));
  nb::capsule owner(owned, [](void* pointer) noexcept { delete static_cast<std::vector<T>*>(pointer); });
  return nb::cast(nb::ndarray<nb::numpy, u8>(owned->data(), {owned->size() * sizeof(T)}, owner));
}

}  // namespace

STOKER_BINDINGS(module) {
  {
    using T = CocoImage;
    Layout<T>().FIELD(id).FIELD(size).publish(module, "COCO_IMAGE");
  }
  {
    using T = CocoAnnotation;
    Layout<T>()
        .FIELD(image)
        .FIELD(category)
        .FIELD(box)
        .FIELD(is_crowd)
        .FIELD(polygon_count)
        .FIELD(vertex_count)
        .FIELD(run_count)
        .FIELD(mask_size)
        .publish(module, "COCO_ANNOTATION");
  }
  module.def("parse_coco", [](nb::handle bytes, bool wants_polygons, bool wants_runs) {
    Span<char> text = table<char>(bytes);
    CocoParser parser({text.data, size_t(text.size)}, wants_polygons, wants_runs);
    {
      nb::gil_scoped_release released;
      parser.parse();
    }
    nb::dict tables, texts;
    for (const auto& [id, place] : parser.texts) texts[nb::int_(kFirstText + place)] = nb::bytes(id.data(), id.size());
    tables["texts"] = texts, tables["names"] = nb::bytes(parser.names.data(), parser.names.size());
    tables["images"] = give_away(parser.images), tables["annotations"] = give_away(parser.annotations);
    tables["categories"] = give_away(parser.categories), tables["polygon_sizes"] = give_away(parser.polygon_sizes);
    tables["vertices"] = give_away(parser.vertices), tables["runs"] = give_away(parser.runs);
    return tables;
  });
}

}  // namespace stoker
