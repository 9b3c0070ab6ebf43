#pragma once

#include "bindings/fast_calls.hpp"

namespace hashgram::bindings {

struct StateObject {
  PyObject base;
  State state;
};

PyTypeObject* state_type();
// Throws TypeError for anything else.
State& state_of(PyObject* object);
py::object new_state(const State& state);

void bind_kenlm_state(py::module_& module);

}  // namespace hashgram::bindings
