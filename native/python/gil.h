// Releases the GIL in a way that is safe on a daemon thread at exit.
#pragma once

#include <Python.h>
#include <cxxabi.h>
#include <unistd.h>

#include <utility>

namespace gateway::python {

// This is set while a thread runs signal handlers in the middle of a call, which cannot end before
// they have.
inline thread_local bool is_handling_signal = false;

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
    const bool was_handling = std::exchange(is_handling_signal, true);
    const bool raised = PyErr_CheckSignals() != 0;
    is_handling_signal = was_handling;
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

template <class Work>
auto unlocked(Work work) {
  const WithoutGil released;
  return work();
}

}  // namespace gateway::python
