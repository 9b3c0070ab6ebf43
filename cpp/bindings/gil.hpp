// Releases and takes the GIL in a way that is safe while the interpreter exits.
//
// Before 3.14, if a daemon thread asks for the GIL after exit has begun, Python ends the thread by
// unwinding its stack. That aborts the process if the stack has C++ frames. So here such a thread
// sleeps forever instead.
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
