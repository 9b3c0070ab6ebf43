// Per-word calls race against Cython's, so these types use CPython's own interface, not pybind11's.
#pragma once

#include "bindings/common.hpp"
#include "query/scorer.hpp"

namespace hashgram::bindings {

struct StateObject {
  PyObject base;
  State state;
};

PyTypeObject* state_type();
// Throws TypeError for anything else.
State& state_of(PyObject* object);

void bind_kenlm_state(py::module_& module);

// Runs the body of a CPython callback, turning its exceptions into Python's.
template <class Body>
auto guarded(const Body& body, decltype(body()) failure = {}) -> decltype(body()) {
  try {
    return body();
  } catch (...) {
    py::detail::try_translate_exceptions();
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

}  // namespace hashgram::bindings
