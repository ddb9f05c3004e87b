// Finds the fields of protobuf messages. A library would copy every image out of its record.
#include <algorithm>
#include <string_view>

#include "_operators/readers/piece.h"
#include "bindings/kernel.h"
#include "engine/step.h"

namespace stoker {
namespace {

enum Wire { kVarintWire = 0, kWire64 = 1, kDelimited = 2, kWire32 = 5 };

// In the order of `Kind` in _operators/readers/protobuf.py. The first three are also numbered so in tf.train.Feature.
enum Kind : u8 { kIgnored, kStrings, kFloats, kVarints, kDoubles, kBytes };

bool read_varint(const u8*& next, const u8* end, u64& value) {
  value = 0;
  for (int shift = 0; shift < 70 && next < end; shift += 7) {
    value |= u64(*next & 0x7F) << shift;
    if (*next++ < 0x80) return true;
  }
  return false;
}

// Calls `visit(number, wire, content)` for each field. False if the message is malformed, or `visit` says so.
template <class Visit>
bool each_field(const Piece& message, const Visit& visit) {
  const u8 *next = message.bytes(), *end = next + message.size;
  while (next < end) {
    u64 tag, size;
    if (!read_varint(next, end, tag) || tag >> 3 == 0) return false;
    Wire wire = Wire(tag & 7);
    if (wire == kVarintWire) {
      const u8* after = next;
      if (!read_varint(after, end, size)) return false;
      size = after - next;
    } else if (wire == kWire32 || wire == kWire64) {
      size = wire == kWire32 ? 4 : 8;
    } else if (wire != kDelimited || !read_varint(next, end, size)) {
      return false;
    }
    if (size > u64(end - next) || !visit(tag >> 3, wire, Piece{Address(next), i64(size), 1})) return false;
    next += size;
  }
  return true;
}

template <class Visit>
bool each_varint(const Piece& content, const Visit& visit) {
  const u8 *next = content.bytes(), *end = next + content.size;
  for (u64 value; next < end; visit(value)) {
    if (!read_varint(next, end, value)) return false;
  }
  return true;
}

// Adds one occurrence to a field. Numbers may be packed or not, so their field spans the whole message.
bool add_to(Piece& field, Kind kind, Wire wire, const Piece& content) {
  if (kind == kBytes || kind == kStrings) {
    if (kind == kBytes || !field.count) field.data = content.data, field.size = content.size;
    field.count++;
    return wire == kDelimited;
  }
  if (kind == kVarints) {
    return (wire == kVarintWire || wire == kDelimited) &&
           each_varint(content, [&](u64 value) { field.value = i64(value), field.count++; });
  }
  i64 width = kind == kFloats ? 4 : 8;
  field.count += content.size / width;
  return (wire == kDelimited || wire == (kind == kFloats ? kWire32 : kWire64)) && content.size % width == 0;
}

// Fills `fields[n]` for each field number n that has a kind.
bool survey(const Piece& message, Span<const Kind> kinds, Piece* fields) {
  for (i64 n = 0; n < kinds.size; n++) {
    fields[n] = {message.data, kinds[n] == kBytes || kinds[n] == kStrings ? 0 : message.size};
  }
  return each_field(message, [&](u64 number, Wire wire, const Piece& content) {
    return number >= u64(kinds.size) || !kinds[number] || add_to(fields[number], kinds[number], wire, content);
  });
}

// Calls `visit` for each message in field 1.
template <class Visit>
bool each_member(const Piece& message, const Visit& visit) {
  return each_field(message, [&](u64 number, Wire wire, const Piece& content) {
    return number != 1 || (wire == kDelimited && visit(content));
  });
}

bool read_feature(const Piece& feature, Piece& values) {
  values = {feature.data};
  return each_field(feature, [&](u64 number, Wire wire, const Piece& list) {
    if (number > kVarints) return true;
    const Kind kinds[] = {kIgnored, Kind(number)};
    Piece fields[2];
    if (values.value || wire != kDelimited || !survey(list, {kinds, 2}, fields)) return false;
    values = {list.data, list.size, fields[1].count, i64(number)};
    return true;
  });
}

bool read_example(const Piece& example, const std::vector<std::string_view>& names, Piece* found) {
  std::fill_n(found, names.size(), Piece{example.data});
  return each_member(example, [&](const Piece& features) {
    return each_member(features, [&](const Piece& entry) {
      const Kind kinds[] = {kIgnored, kBytes, kBytes};
      Piece fields[3];
      if (!survey(entry, {kinds, 3}, fields)) return false;
      std::string_view name(at<const char>(fields[1].data), fields[1].size);
      size_t place = std::find(names.begin(), names.end(), name) - names.begin();
      return place == names.size() || read_feature(fields[2], found[place]);
    });
  });
}

// Calls `parse(message, its row of results)` for each sound message.
template <class Parse>
void parse_all(Span<Piece> messages, Span<Piece> results, const Parse& parse) {
  for (i64 i = 0; i < messages.size; i++) {
    Piece* row = results.data + i * (results.size / messages.size);
    if (!messages[i].fault && !parse(messages[i], row)) messages[i].fault = kMalformed;
  }
}

void survey_fields(Span<Piece> messages, Span<const Kind> kinds, Array results) {
  parse_all(messages, table<Piece>(results, messages.size * kinds.size),
            [&](const Piece& message, Piece* row) { return survey(message, kinds, row); });
}

void find_members(Span<Piece> messages, i64 wanted, Array results) {
  parse_all(messages, table<Piece>(results, messages.size * wanted), [&](Piece& message, Piece* row) {
    message.count = 0;
    return each_member(message, [&](const Piece& member) {
      if (message.count < wanted) row[message.count] = member;
      return ++message.count > 0;
    });
  });
}

Step find_features(Span<Piece> examples, nb::tuple wanted, Array results) {
  std::vector<std::string_view> names;
  for (nb::handle name : wanted) names.emplace_back(table<char>(name).data, table<char>(name).size);
  Span<Piece> found = table<Piece>(results, examples.size * i64(names.size()));
  return {[=](const StepContext&) {
    parse_all(examples, found, [&](const Piece& example, Piece* row) { return read_example(example, names, row); });
  }};
}

// Writes the values of a field that `survey` has counted. Whole numbers are cut to `width` bytes.
void decode(const Piece& field, u64 wanted, Kind kind, i64 width, u8* target) {
  if (!field.count) return;
  each_field(field, [&](u64 number, Wire, const Piece& content) {
    if (number != wanted) return true;
    if (kind == kVarints) {
      return each_varint(content, [&](u64 value) {
        width == 8 ? memcpy(target, &value, 8) : memcpy(target, &value, 4);
        target += width;
      });
    }
    target = std::copy_n(content.bytes(), content.size, target);
    return true;
  });
}

Step decode_numbers(Span<Piece> fields, u64 number, int kind, i64 width, Array addresses) {
  Span<Address> targets = table<Address>(addresses, fields.size);
  return {[=](const StepContext&) {
    for (i64 i = 0; i < fields.size; i++) decode(fields[i], number, Kind(kind), width, at<u8>(targets[i]));
  }};
}

}  // namespace

STOKER_BINDINGS(module) {
  module.def("survey_fields", survey_fields);
  module.def("find_members", find_members);
  module.def("find_features", find_features, nb::keep_alive<0, 1>(), nb::keep_alive<0, 2>(), nb::keep_alive<0, 3>());
  module.def("decode_numbers", decode_numbers, nb::keep_alive<0, 1>(), nb::keep_alive<0, 5>());
}

}  // namespace stoker
