// How native code reads NumPy arrays. Job tables are structured ones, whose dtypes are generated from the C++ structs.
#pragma once
#include <nanobind/nanobind.h>

#include <type_traits>
#include <vector>

#include "span.h"

namespace nb = nanobind;

namespace stoker {

// A NumPy array that `table` or `Grid` reads, once its size is known. Stubs give it its type.
struct Array : nb::handle {};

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

// A two-dimensional NumPy array with any strides, read through the buffer protocol, which is the quickest way in.
// A one-dimensional array is one column. An axis of extent 1 repeats, as in NumPy's broadcasting.
template <class T>
class Grid {
 public:
  Grid() = default;
  Grid(nb::handle array, i64 expected_rows = -1, i64 expected_columns = -1) {
    Py_buffer view;
    if (PyObject_GetBuffer(array.ptr(), &view, PyBUF_RECORDS_RO)) throw nb::python_error();
    const char* kinds = std::is_same_v<T, bool> ? "?" : std::is_integral_v<T> ? "ilq" : "fd";
    bool fits = view.itemsize == sizeof(T) && view.ndim >= 1 && view.ndim <= 2 &&
                strchr(kinds, view.format[strlen(view.format) - 1]);
    if (fits) {
      data_ = static_cast<const char*>(view.buf);
      rows = view.shape[0], columns = view.ndim == 2 ? view.shape[1] : 1;
      row_stride_ = rows == 1 ? 0 : view.strides[0],
      column_stride_ = columns == 1 || view.ndim == 1 ? 0 : view.strides[1];
    }
    PyBuffer_Release(&view);
    auto matches = [](i64 found, i64 expected) { return expected < 0 || found == expected || found == 1; };
    if (!fits || !matches(rows, expected_rows) || !matches(columns, expected_columns)) {
      throw nb::type_error("a table of parameters has the wrong type or shape");
    }
  }

  T operator()(i64 row, i64 column = 0) const {
    T value;
    memcpy(&value, data_ + row * row_stride_ + column * column_stride_, sizeof value);
    return value;
  }

  i64 rows = 0, columns = 0;

 private:
  const char* data_ = nullptr;
  i64 row_stride_ = 0, column_stride_ = 0;
};

using Binder = void (*)(nb::module_&);

// What runs when the extension is imported, in no particular order.
inline std::vector<Binder>& binders() {
  static std::vector<Binder> all;
  return all;
}

// Set by STOKER_TABLE before any binder runs, so that a table can hold a struct that another file declares.
template <class Job>
inline nb::handle (*dtype_of)() = nullptr;

// Addresses are signed in NumPy, where mixing uint64 with int64 gives floats.
template <class Field>
nb::object format_of() {
  if constexpr (std::is_same_v<std::remove_extent_t<Field>, char>) {
    return nb::str("S{}").format(sizeof(Field));
  } else if constexpr (std::is_array_v<Field>) {
    return nb::make_tuple(format_of<std::remove_extent_t<Field>>(), std::extent_v<Field>);
  } else if constexpr (std::is_arithmetic_v<Field>) {
    return nb::str(std::is_floating_point_v<Field> ? "f{}" : "i{}").format(sizeof(Field));
  } else {
    return nb::borrow(dtype_of<Field>());
  }
}

template <class Job, class... Fields>
nb::handle make_dtype(const char* names, const Job& job, const Fields&... fields) {
  nb::dict description;
  description["names"] = nb::str(names).attr("replace")(",", " ").attr("split")();
  description["formats"] = nb::make_tuple(format_of<Fields>()...);
  description["offsets"] = nb::make_tuple(Address(&fields) - Address(&job)...);
  description["itemsize"] = sizeof(Job);
  return nb::module_::import_("numpy").attr("dtype")(description).release();
}

}  // namespace stoker

// Makes `_native.NAME`, the dtype of a struct with those of its fields that Python touches. Inside namespace stoker.
#define STOKER_TABLE(NAME, Job, ...)                                                          \
  struct NAME##_Fields : Job {                                                                \
    nb::handle describe() const { return make_dtype<Job>(#__VA_ARGS__, *this, __VA_ARGS__); } \
  };                                                                                          \
  static const bool NAME##_is_bound = [] {                                                    \
    dtype_of<Job> = [] {                                                                      \
      static const nb::handle dtype = NAME##_Fields().describe();                             \
      return dtype;                                                                           \
    };                                                                                        \
    binders().push_back([](nb::module_& module) { module.attr(#NAME) = dtype_of<Job>(); });   \
    return true;                                                                              \
  }()

namespace nanobind::detail {

template <>
struct type_caster<stoker::Array> {
  NB_TYPE_CASTER(stoker::Array, const_name("Array"))
  bool from_python(handle source, uint32_t, cleanup_list*) noexcept { return value = {source}, true; }
};

// A bound function can take a table of any length as a Span.
template <class T>
struct type_caster<stoker::Span<T>> {
  NB_TYPE_CASTER(stoker::Span<T>,
                 const_name<std::is_class_v<T>>(const_name("JobTable"), const_name<sizeof(T) == 1>("Bytes", "Array")))
  bool from_python(handle source, uint32_t, cleanup_list*) noexcept try {
    return value = stoker::table<T>(source), true;
  } catch (const std::exception&) {
    return false;
  }
};

// A bound function can take an array of any size as a Grid.
template <class T>
struct type_caster<stoker::Grid<T>> {
  NB_TYPE_CASTER(stoker::Grid<T>, const_name("Array"))
  bool from_python(handle source, uint32_t, cleanup_list*) noexcept try {
    return value = source, true;
  } catch (const std::exception&) {
    return false;
  }
};

}  // namespace nanobind::detail
