#include "bindings/kenlm_state.hpp"

#include <array>
#include <functional>

namespace hashgram::bindings {
namespace {

PyTypeObject* the_state_type = nullptr;

std::string_view word_bytes(const State& state) {
  return {reinterpret_cast<const char*>(state.words.data()), state.length * sizeof(WordId)};
}

PyObject* compare_states(PyObject* self, PyObject* other, int operation) {
  if (PyObject_TypeCheck(other, the_state_type) == 0) Py_RETURN_NOTIMPLEMENTED;
  const auto key = [](PyObject* object) {
    return std::pair(state_of(object).length, word_bytes(state_of(object)));
  };
  Py_RETURN_RICHCOMPARE(key(self), key(other), operation);
}

Py_hash_t hash_state(PyObject* self) {
  return static_cast<Py_hash_t>(std::hash<std::string_view>{}(word_bytes(state_of(self))) >> 1);
}

PyObject* copy_state(PyObject* self, PyObject* /*memo*/) {
  PyObject* twin = PyType_GenericAlloc(the_state_type, 0);
  if (twin != nullptr) state_of(twin) = state_of(self);
  return twin;
}

// A pickle holds the words, and then their backoffs.
PyObject* reduce_state(PyObject* self, PyObject* /*nothing*/) {
  const State& state = state_of(self);
  std::string bytes(word_bytes(state));
  bytes.append(reinterpret_cast<const char*>(state.backoffs.data()), state.length * sizeof(float));
  return Py_BuildValue("O()N", the_state_type,
                       PyBytes_FromStringAndSize(bytes.data(), std::ssize(bytes)));
}

PyObject* restore_state(PyObject* self, PyObject* content) {
  char* bytes = nullptr;
  Py_ssize_t size = 0;
  if (PyBytes_AsStringAndSize(content, &bytes, &size) != 0) return nullptr;
  State& state = state_of(self);
  const std::size_t length = size / (sizeof(WordId) + sizeof(float));
  if (length > state.words.size()) return PyErr_Format(PyExc_ValueError, "the state is too long");
  state.length = static_cast<std::uint32_t>(length);
  std::memcpy(state.words.data(), bytes, length * sizeof(WordId));
  std::memcpy(state.backoffs.data(), bytes + length * sizeof(WordId), length * sizeof(float));
  Py_RETURN_NONE;
}

}  // namespace

PyTypeObject* state_type() { return the_state_type; }

State& state_of(PyObject* object) {
  if (PyObject_TypeCheck(object, the_state_type) == 0)
    throw py::type_error(std::string("expected a State, not ") + Py_TYPE(object)->tp_name);
  return reinterpret_cast<StateObject*>(object)->state;
}

py::object new_state(const State& state) {
  PyObject* object = PyType_GenericAlloc(the_state_type, 0);
  if (object == nullptr) throw py::error_already_set();
  state_of(object) = state;
  return py::reinterpret_steal<py::object>(object);
}

void bind_kenlm_state(py::module_& module) {
  static std::array methods{method("__copy__", copy_state, METH_NOARGS, nullptr),
                            method("__deepcopy__", copy_state, METH_O, nullptr),
                            method("__reduce__", reduce_state, METH_NOARGS, nullptr),
                            method("__setstate__", restore_state, METH_O, nullptr), PyMethodDef{}};
  std::array slots{
      slot(Py_tp_new, PyType_GenericNew),
      slot(Py_tp_richcompare, compare_states),
      slot(Py_tp_hash, hash_state),
      PyType_Slot{Py_tp_methods, methods.data()},
      PyType_Slot{Py_tp_doc,
                  const_cast<char*>(
                      "The words of a history that can still affect a score. It starts empty.")},
      PyType_Slot{}};
  PyType_Spec spec{"hashgram.kenlm.State", sizeof(StateObject), 0,
                   Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots.data()};
  the_state_type = reinterpret_cast<PyTypeObject*>(PyType_FromSpec(&spec));
  if (the_state_type == nullptr) throw py::error_already_set();
  module.attr("State") = py::handle(reinterpret_cast<PyObject*>(the_state_type));
}

}  // namespace hashgram::bindings
