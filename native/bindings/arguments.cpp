// Walks a dynamic-mode call's arguments, which is done at every call, between the GIL's other users.
#include "bindings/kernel.h"

namespace stoker {
namespace {

nb::handle intern(const char* name) { return PyUnicode_InternFromString(name); }
bool is_sequence(PyObject* value) { return PyList_CheckExact(value) || PyTuple_CheckExact(value); }
bool is_of(PyObject* value, nb::handle kinds) {
  const int found = PySet_Contains(kinds.ptr(), reinterpret_cast<PyObject*>(Py_TYPE(value)));
  if (found < 0) throw nb::python_error();
  return found;
}

// Builds a key that tells 1 from 1.0 and True. Values of the `plain` types stand for themselves, and a tensor or a
// batch (one of `kinds`) for its type, size and device. The rest go to `otherwise`.
struct Freezer {
  nb::handle plain, otherwise, kinds, value_of;
  nb::list parts, values;
  bool found_exposed = false;

  void add(nb::handle value, i32 depth = 0) {
    if (PyFloat_CheckExact(value.ptr()) && PyFloat_AS_DOUBLE(value.ptr()) != 0) {
      parts.append(value);
    } else if (is_of(value.ptr(), plain)) {
      parts.append(value.type()), parts.append(value);
    } else if (is_sequence(value.ptr()) && depth < 4) {
      parts.append(value.type());
      for (nb::handle item : value) add(item, depth + 1);
      parts.append(nb::ellipsis());
    } else if (kinds && is_of(value.ptr(), kinds)) {
      add_data(value);
    } else {
      parts.append(nb::make_tuple(otherwise(value)));
    }
  }

  // What `value_of` gives is an `Operand`, which _native.pyi declares.
  void add_data(nb::handle data) {
    static const nb::handle kCount = intern("count"), kGpu = intern("gpu"), kMemories = intern("memories"),
                            kExposed = intern("exposed");
    const nb::object value = value_of(data), memories = value.attr(kMemories);
    parts.append(data.type()), parts.append(value.attr(kCount)), parts.append(value.attr(kGpu));
    for (nb::handle memory : memories) found_exposed |= memory.attr(kExposed).is(Py_True);
    values.append(value);
  }

  void add_keywords(const nb::dict& keywords) {
    for (auto [name, value] : keywords) parts.append(name), add(value);
  }
};

nb::tuple freeze(const nb::dict& keywords, nb::set plain, nb::handle otherwise) {
  Freezer freezer{plain, otherwise};
  freezer.add_keywords(keywords);
  return nb::tuple(freezer.parts);
}

// A key for a whole call, and the values of its tensors and batches. There is no key if an input is anything else, or
// if the user can write to one of them, since those must be copied.
nb::tuple name_call(nb::handle start, nb::handle inputs, const nb::dict& keywords, nb::set kinds, nb::handle value_of,
                    nb::set plain, nb::handle otherwise) {
  Freezer freezer{plain, otherwise, kinds, value_of};
  freezer.parts.append(start);
  for (nb::handle input : inputs) {
    if (!input.is_none() && !is_of(input.ptr(), kinds)) return nb::make_tuple(nb::none(), freezer.values);
    freezer.add(input);
  }
  freezer.add_keywords(keywords);
  return nb::make_tuple(freezer.found_exposed ? nb::none() : nb::object(nb::tuple(freezer.parts)), freezer.values);
}

}  // namespace

STOKER_BINDINGS(module) {
  module.def("freeze", freeze);
  module.def("name_call", name_call,
             nb::sig("def name_call(start: object, inputs: Iterable[object], keywords: dict, kinds: set, value_of: "
                     "Callable[[Any], Operand], plain: set, otherwise: object, /) -> tuple"));
}

}  // namespace stoker
