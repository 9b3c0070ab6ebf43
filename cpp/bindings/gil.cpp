#include "bindings/gil.hpp"

#include <chrono>
#include <thread>

namespace hashgram::bindings {
namespace {

thread_local bool runs_the_exit = false;

bool is_exiting() {
#if PY_VERSION_HEX >= 0x030D0000
  return Py_IsFinalizing() != 0;
#else
  return _Py_IsFinalizing() != 0;
#endif
}

}  // namespace

void sleep_forever() {
  for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
}

void watch_for_exit() {
  pybind11::module_::import("atexit").attr("register")(
      pybind11::cpp_function([] { runs_the_exit = true; }));
}

ReleasedGil::~ReleasedGil() {
  sleeping_at_exit([this] {
    PyEval_RestoreThread(state_);
    return true;
  });
}

HeldGil::HeldGil() {
  if (is_exiting() && !runs_the_exit) sleep_forever();
  state_ = sleeping_at_exit(PyGILState_Ensure);
}

pybind11::object call_python(pybind11::handle function, pybind11::handle argument) {
  PyObject* result =
      sleeping_at_exit([&] { return PyObject_CallOneArg(function.ptr(), argument.ptr()); });
  if (result == nullptr) throw pybind11::error_already_set();
  return pybind11::reinterpret_steal<pybind11::object>(result);
}

}  // namespace hashgram::bindings
