#include "bindings/fast_calls.hpp"

namespace hashgram::bindings {
namespace {

py::object attach(PyObject* self, const Call& call) {
  const auto [scorer, split] = call.bind<2>({"scorer", "split"}, 2);
  auto& model = *reinterpret_cast<ModelObject*>(self);
  if (model.scorer != nullptr) throw py::value_error("the model is already initialised");
  model.scorer = &py::handle(scorer).cast<const Scorer&>();
  if (py::isinstance<Splitter>(split)) model.splitter = &py::handle(split).cast<const Splitter&>();
  model.owner = Py_NewRef(scorer);
  model.split = Py_NewRef(split);
  return py::none();
}

void deallocate(PyObject* self) {
  PyTypeObject* type = Py_TYPE(self);
  Py_XDECREF(reinterpret_cast<ModelObject*>(self)->owner);
  Py_XDECREF(reinterpret_cast<ModelObject*>(self)->split);
  type->tp_free(self);
  Py_DECREF(type);
}

}  // namespace

// pybind11 has no public call that translates an exception, but it translates whatever one of its
// own functions throws.
void set_python_error() {
  const py::cpp_function rethrow([] { throw; });
  PyObject_CallNoArgs(rethrow.ptr());
}

PyMethodDef attach_method() noexcept { return fast_method<attach>("_attach", nullptr); }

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
