// Support for calls that handle one word or sentence. They must be as quick as KenLM's Cython
// calls, so they use CPython's own interface instead of pybind11's.
#pragma once

#include <array>

#include "bindings/common.hpp"
#include "model/scorer.hpp"
#include "text/tokenize.hpp"

namespace hashgram::bindings {

// Sets the Python error for the C++ exception that is being handled. Call it inside a catch block.
void set_python_error();

// Runs the body of a CPython callback, turning its exceptions into Python's.
template <class Body>
auto guarded(const Body& body, decltype(body()) failure = {}) -> decltype(body()) {
  try {
    return body();
  } catch (...) {
    set_python_error();
    return failure;
  }
}

template <class Function>
PyType_Slot slot(int id, Function* function) {
  return {id, reinterpret_cast<void*>(function)};
}

template <class Function>
PyMethodDef method(const char* name, Function* function, int flags, const char* doc) noexcept {
  return {name, reinterpret_cast<PyCFunction>(reinterpret_cast<void*>(function)), flags, doc};
}

struct Call {
  PyObject* const* values;
  Py_ssize_t positional;
  PyObject* keywords;

  // Returns the arguments in the order of `names`. The first `required` must be present, and any
  // other that was left out is null.
  template <std::size_t N>
  std::array<PyObject*, N> bind(const std::array<const char*, N>& names,
                                std::size_t required) const {
    if (positional > static_cast<Py_ssize_t>(N)) throw py::type_error("too many arguments");
    std::array<PyObject*, N> bound{};
    std::copy_n(values, positional, bound.begin());
    for (Py_ssize_t k = 0; keywords != nullptr && k < PyTuple_GET_SIZE(keywords); ++k) {
      const std::string_view keyword = utf8(PyTuple_GET_ITEM(keywords, k));
      const auto index =
          static_cast<std::size_t>(std::ranges::find(names, keyword) - names.begin());
      if (index == N || bound[index] != nullptr)
        throw py::type_error("unexpected argument '" + std::string(keyword) + "'");
      bound[index] = values[positional + k];
    }
    for (std::size_t i = 0; i < required; ++i) {
      if (bound[i] == nullptr)
        throw py::type_error(std::string("missing argument '") + names[i] + "'");
    }
    return bound;
  }
};

inline std::string_view text_of(PyObject* text) {
  if (PyUnicode_Check(text)) return utf8(text);
  if (PyBytes_Check(text))
    return {PyBytes_AS_STRING(text), static_cast<std::size_t>(PyBytes_GET_SIZE(text))};
  throw py::type_error(std::string("expected str or bytes, not ") + Py_TYPE(text)->tp_name);
}

inline bool true_by_default(PyObject* flag) {
  return flag == nullptr || static_cast<bool>(py::bool_(py::reinterpret_borrow<py::object>(flag)));
}

// An instance of a type from make_model_type(). `_attach(scorer, split)` fills it in.
struct ModelObject {
  PyObject base;
  PyObject* owner;
  const Scorer* scorer;
  PyObject* split;  // None, a Splitter, or a function from a str to its tokens, as str or bytes
  const Splitter* splitter;  // if it is one
};

inline const Scorer& scorer_of(PyObject* self) {
  const Scorer* scorer = reinterpret_cast<ModelObject*>(self)->scorer;
  if (scorer == nullptr) throw py::value_error("the model was not initialised");
  return *scorer;
}

// `methods` must outlive the type, and must include attach_method().
py::object make_model_type(const char* name, PyMethodDef* methods, objobjproc contains);
PyMethodDef attach_method() noexcept;

template <py::object (*Body)(PyObject*, const Call&)>
PyMethodDef fast_method(const char* name, const char* doc) noexcept {
  const auto entry =
      +[](PyObject* self, PyObject* const* values, Py_ssize_t positional, PyObject* keywords) {
        return guarded([&] { return Body(self, {values, positional, keywords}).release().ptr(); });
      };
  return method(name, entry, METH_FASTCALL | METH_KEYWORDS, doc);
}

}  // namespace hashgram::bindings
