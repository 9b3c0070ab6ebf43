#include "bindings/fast_calls.hpp"

namespace hashgram::bindings {
namespace {

PyObject* attach(PyObject* self, PyObject* scorer) {
  return guarded([&] {
    auto& model = *reinterpret_cast<ModelObject*>(self);
    if (model.scorer != nullptr) throw py::value_error("the model is already initialised");
    model.scorer = &py::handle(scorer).cast<const Scorer&>();
    model.owner = py::handle(scorer).inc_ref().ptr();
    return py::none().release().ptr();
  });
}

void deallocate(PyObject* self) {
  PyTypeObject* type = Py_TYPE(self);
  Py_XDECREF(reinterpret_cast<ModelObject*>(self)->owner);
  type->tp_free(self);
  Py_DECREF(type);
}

}  // namespace

PyMethodDef attach_method() noexcept { return method("_attach", attach, METH_O, nullptr); }

py::object make_model_type(const char* name, PyMethodDef* methods, objobjproc contains) {
  std::array slots{slot(Py_tp_new, PyType_GenericNew), slot(Py_tp_dealloc, deallocate),
                   slot(Py_sq_contains, contains), PyType_Slot{Py_tp_methods, methods},
                   PyType_Slot{}};
  PyType_Spec spec{name, sizeof(ModelObject), 0, Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
                   slots.data()};
  auto type = py::reinterpret_steal<py::object>(PyType_FromSpec(&spec));
  if (!type) throw py::error_already_set();
  return type;
}

}  // namespace hashgram::bindings
