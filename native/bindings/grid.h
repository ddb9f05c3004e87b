// Two-dimensional NumPy arrays with any strides, read through the buffer protocol, which is the quickest way in.
#pragma once
#include "bindings/tables.h"

namespace stoker {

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

}  // namespace stoker

namespace nanobind::detail {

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
