#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <span>

#include "bindings/gil.hpp"
#include "platform/memory.hpp"
#include "text/nfc.hpp"

namespace hashgram::bindings {

namespace py = pybind11;
using namespace pybind11::literals;
using WithoutGil = py::call_guard<ReleasedGil>;

template <class T>
using InputArray = py::array_t<T, py::array::c_style | py::array::forcecast>;

template <class T>
std::span<const T> view(const InputArray<T>& array) {
  return {array.data(), static_cast<std::size_t>(array.size())};
}

// Hands an array to numpy without copying it.
template <class T>
py::array_t<T> to_numpy(Array<T> items) {
  auto owned = std::make_unique<Array<T>>(std::move(items));
  const py::capsule owner(owned.get(), [](void* array) { delete static_cast<Array<T>*>(array); });
  const Array<T>* array = owned.release();
  return py::array_t<T>(static_cast<py::ssize_t>(array->size()), array->data(), owner);
}

// Holds the bytes of a Python buffer. The buffer stays alive, and cannot be resized, while this
// exists.
class HeldBytes {
 public:
  explicit HeldBytes(const py::buffer& buffer) : info_(buffer.request()) {
    if (info_.ndim != 1 || info_.strides[0] != info_.itemsize)
      throw py::type_error("expected contiguous bytes");
  }
  [[nodiscard]] std::span<const std::byte> bytes() const {
    return {static_cast<const std::byte*>(info_.ptr),
            static_cast<std::size_t>(info_.size * info_.itemsize)};
  }
  [[nodiscard]] std::string_view text() const {
    return {static_cast<const char*>(info_.ptr), bytes().size()};
  }

 private:
  py::buffer_info info_;
};

inline std::string_view utf8(PyObject* text) {
  Py_ssize_t size = 0;
  const char* data = PyUnicode_AsUTF8AndSize(text, &size);
  if (data == nullptr) throw py::error_already_set();
  return {data, static_cast<std::size_t>(size)};
}

// Another toolkit's words may not be valid UTF-8. Such bytes become backslash escapes.
inline py::str to_str(std::string_view text) {
  PyObject* decoded =
      PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "backslashreplace");
  if (decoded == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::str>(decoded);
}

// Wraps a Python function from bytes to bytes, which must outlive the result. None gives an empty
// Normalizer.
Normalizer as_normalizer(py::handle function);

void bind_batch(py::module_& module);
void bind_query(py::module_& module);
void bind_shortcuts(py::module_& module);
void bind_table(py::module_& module);
void bind_kenlm(py::module_& module);
void bind_corpus(py::module_& module);
void bind_train(py::module_& module);
void bind_ngrams(py::module_& module);
void bind_formats(py::module_& module);
void bind_records(py::module_& module);
void bind_cache(py::module_& module);
void bind_index(py::module_& module);

}  // namespace hashgram::bindings
