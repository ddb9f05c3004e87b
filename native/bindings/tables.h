// Job tables are NumPy structured arrays, whose dtypes are generated from the C++ structs.
#pragma once
#include <nanobind/nanobind.h>

#include <cstddef>
#include <type_traits>

#include "span.h"

namespace nb = nanobind;

// Names a member of the struct `T` in a Layout<T>.
#define FIELD(name) field<decltype(T::name)>(#name, offsetof(T, name))

namespace stoker {

// The caller keeps `array` alive for as long as the span is used.
template <class T>
Span<T> table(nb::handle array, i64 expected_size = -1) {
  Py_buffer view;
  if (PyObject_GetBuffer(array.ptr(), &view, PyBUF_SIMPLE)) throw nb::python_error();
  Span<T> span{static_cast<T*>(view.buf), i64(view.len / sizeof(T))};
  bool fits = view.len % sizeof(T) == 0 && (expected_size < 0 || span.size == expected_size);
  PyBuffer_Release(&view);
  if (!fits) throw nb::value_error("a job table has the wrong size");
  return span;
}

inline nb::object numpy_dtype(nb::handle description) {
  return nb::module_::import_("numpy").attr("dtype")(description);
}

template <class T>
struct Layout {
  static inline PyObject* dtype = nullptr;  // owned by the module
  nb::list names, formats, offsets;

  template <class Field>
  Layout& field(const char* name, size_t offset) {
    names.append(name);
    offsets.append(offset);
    formats.append(format<Field>());
    return *this;
  }

  void publish(nb::module_& module, const char* name) {
    nb::dict description;
    description["names"] = names, description["formats"] = formats, description["offsets"] = offsets;
    description["itemsize"] = sizeof(T);
    nb::object made = numpy_dtype(description);
    module.attr(name) = made;
    dtype = made.ptr();
  }

 private:
  // Addresses are signed in NumPy, where mixing uint64 with int64 gives floats.
  template <class Field>
  static nb::object format() {
    if constexpr (std::is_same_v<std::remove_extent_t<Field>, char>) {
      return nb::str("S{}").format(sizeof(Field));
    } else if constexpr (std::is_array_v<Field>) {
      return nb::make_tuple(format<std::remove_extent_t<Field>>(), std::extent_v<Field>);
    } else if constexpr (std::is_arithmetic_v<Field>) {
      return nb::str(std::is_floating_point_v<Field> ? "f{}" : "i{}").format(sizeof(Field));
    } else {
      return nb::borrow(Layout<Field>::dtype);
    }
  }
};

void bind_layouts(nb::module_& module);
void bind_engine(nb::module_& module);
void bind_kernels(nb::module_& module);
void bind_expressions(nb::module_& module);
void bind_images(nb::module_& module);
void bind_shapes(nb::module_& module);
void bind_dlpack(nb::module_& module);

}  // namespace stoker
