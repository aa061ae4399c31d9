// Releases the GIL in a way that is safe on a daemon thread at exit.
#pragma once

#include <Python.h>
#include <cxxabi.h>
#include <unistd.h>

namespace gateway::python {

// While one exists, the thread that made it does not hold the GIL.
class WithoutGil {
 public:
  WithoutGil() : state_(PyEval_SaveThread()) {}
  ~WithoutGil() { acquire(); }
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;

  // Runs Python's signal handlers. If one raises, returns true and leaves its exception set.
  bool signal_raised() {
    acquire();
    const bool raised = PyErr_CheckSignals() != 0;
    state_ = PyEval_SaveThread();
    return raised;
  }

 private:
  // Once Python is finalising, it ends a thread that asks for the GIL by unwinding its stack, which
  // aborts the process in C++ frames. Park the thread instead, as Python 3.14 does.
  void acquire() {
    try {
      PyEval_RestoreThread(state_);
    } catch (const abi::__forced_unwind&) {
      for (;;) pause();
    }
  }

  PyThreadState* state_;
};

}  // namespace gateway::python
