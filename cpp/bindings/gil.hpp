// Releasing and taking the GIL, safely at interpreter exit.
//
// Before 3.14, Python ends a daemon thread that wants the GIL after exit has begun by unwinding its
// stack, which aborts the process if there are C++ frames on it. Such a thread sleeps here instead.
#pragma once

#include <pybind11/pybind11.h>

#include <exception>

namespace hashgram::bindings {

[[noreturn]] void sleep_forever();
// Call once, when the module is imported.
void watch_for_exit();

// Runs a function that may wait for the GIL, as any Python code may.
template <class Function>
[[gnu::noinline]] auto sleeping_at_exit(const Function& function) {
  struct Guard {
    int exceptions = std::uncaught_exceptions();
    bool returned = false;
    ~Guard() {
      if (!returned && std::uncaught_exceptions() == exceptions) sleep_forever();
    }
  } guard;
  auto result = function();
  guard.returned = true;
  return result;
}

class ReleasedGil {
 public:
  ReleasedGil() : state_(PyEval_SaveThread()) {}
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;
  ~ReleasedGil();

 private:
  PyThreadState* state_;
};

// Works on any thread, whether or not it holds the GIL already.
class HeldGil {
 public:
  HeldGil();
  HeldGil(const HeldGil&) = delete;
  HeldGil& operator=(const HeldGil&) = delete;
  ~HeldGil() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_;
};

template <class Function>
auto without_gil(const Function& function) {
  const ReleasedGil released;
  return function();
}

// Calls a Python function with one argument. The caller must hold the GIL.
pybind11::object call_python(pybind11::handle function, pybind11::handle argument);

}  // namespace hashgram::bindings
