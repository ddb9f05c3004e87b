// Walks a dynamic-mode call's keyword arguments, which is done at every call, between the GIL's other users.
#include "bindings/kernel.h"

namespace stoker {
namespace {

bool is_sequence(PyObject* value) { return PyList_CheckExact(value) || PyTuple_CheckExact(value); }
bool is_of(PyObject* value, nb::handle kinds) {
  const int found = PySet_Contains(kinds.ptr(), reinterpret_cast<PyObject*>(Py_TYPE(value)));
  if (found < 0) throw nb::python_error();
  return found;
}

// Whether any value, or any item of a value that is a list or a tuple, has one of those types.
bool holds_any(const nb::dict& keywords, nb::set kinds) {
  for (auto [name, handle] : keywords) {
    PyObject* value = handle.ptr();
    if (is_of(value, kinds)) return true;
    for (Py_ssize_t i = 0; is_sequence(value) && i < Py_SIZE(value); i++)
      if (is_of(PySequence_Fast_GET_ITEM(value, i), kinds)) return true;
  }
  return false;
}

struct Freezer {
  nb::handle plain, otherwise;
  nb::list parts;

  void add(nb::handle value, i32 depth) {
    if (PyFloat_CheckExact(value.ptr()) && PyFloat_AS_DOUBLE(value.ptr()) != 0) {
      parts.append(value);
    } else if (is_of(value.ptr(), plain)) {
      parts.append(value.type()), parts.append(value);
    } else if (is_sequence(value.ptr()) && depth < 4) {
      parts.append(value.type());
      for (nb::handle item : value) add(item, depth + 1);
      parts.append(nb::ellipsis());
    } else {
      parts.append(nb::make_tuple(otherwise(value)));
    }
  }
};

// A key that tells 1 from 1.0 and True. Values of the `plain` types stand for themselves; the rest go to `otherwise`.
nb::tuple freeze(const nb::dict& keywords, nb::set plain, nb::handle otherwise) {
  Freezer freezer{plain, otherwise};
  for (auto [name, value] : keywords) freezer.parts.append(name), freezer.add(value, 0);
  return nb::tuple(freezer.parts);
}

}  // namespace

STOKER_BINDINGS(module) {
  module.def("holds_any", holds_any);
  module.def("freeze", freeze);
}

}  // namespace stoker
