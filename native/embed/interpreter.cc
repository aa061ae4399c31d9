#include "interpreter.h"

#include <Python.h>
#include <signal.h>

#include <cstddef>
#include <memory>
#include <stdexcept>

namespace gateway::embed {
namespace {

using Object = std::unique_ptr<PyObject, decltype(&Py_DecRef)>;

// Holds the GIL for as long as it exists.
struct Gil {
  ~Gil() { PyGILState_Release(state); }
  PyGILState_STATE state = PyGILState_Ensure();
};

Object checked(PyObject* result) {
  if (result != nullptr) return {result, Py_DecRef};
  PyObject *type, *value, *traceback;
  PyErr_Fetch(&type, &value, &traceback);
  PyErr_NormalizeException(&type, &value, &traceback);
  const Object owned[] = {{type, Py_DecRef}, {value, Py_DecRef}, {traceback, Py_DecRef}};
  const Object text(PyObject_ASCII(value), Py_DecRef);
  PyErr_Clear();
  throw std::runtime_error(text ? PyUnicode_AsUTF8AndSize(text.get(), nullptr) : "Python failed");
}

void check(PyStatus status) {
  if (!PyStatus_Exception(status)) return;
  throw std::runtime_error(status.err_msg != nullptr ? status.err_msg : "Python exited");
}

// Holds one of Python's structs of settings. They are outside the stable ABI, and the Python that
// runs may be later than the headers, with more fields than they declare.
template <typename Settings>
struct WithRoom {
  Settings known;
  std::byte room[4096];
};

void initialise(const Request& request) {
  // Isolated, because PYTHONFAULTHANDLER would replace the JVM's SIGSEGV handler. UTF-8 mode,
  // because file names would be ASCII where LANG is unset.
  WithRoom<PyPreConfig> preconfig{};
  PyPreConfig_InitIsolatedConfig(&preconfig.known);
  preconfig.known.utf8_mode = 1;  // on Linux this struct has not changed since Python 3.8
  check(Py_PreInitialize(&preconfig.known));

  // The fields of PyConfig move with each release, so only Python's own functions touch them. It
  // takes the program's name, by which it finds the environment, from the first argument.
  WithRoom<PyConfig> storage{};
  const std::unique_ptr<PyConfig, decltype(&PyConfig_Clear)> config(&storage.known, PyConfig_Clear);
  PyConfig_InitIsolatedConfig(config.get());
  std::string program = request.executable;
  char* const arguments[] = {program.data()};
  check(PyConfig_SetBytesArgv(config.get(), 1, arguments));
  check(Py_InitializeFromConfig(config.get()));
}

}  // namespace

void start_python(const Request& request) {
  initialise(request);
  PyEval_SaveThread();
  const Gil gil;

  // The first import of the signal module takes SIGINT if nobody handles it, as under -Xrs.
  struct sigaction interrupt;
  sigaction(SIGINT, nullptr, &interrupt);
  checked(PyImport_ImportModule("_signal"));
  sigaction(SIGINT, &interrupt, nullptr);

  // Isolation hid PYTHONPATH and the user's site-packages.
  const Object path = checked(PyList_New(0));
  for (const std::string& entry : request.path) {
    PyList_Append(path.get(), checked(PyUnicode_DecodeFSDefault(entry.c_str())).get());
  }
  PySys_SetObject("path", path.get());
}

void connect_bridge(const std::string& library) {
  const Gil gil;
  const Object module = checked(PyImport_ImportModule("gateway._java.guest"));
  const Object path = checked(PyUnicode_DecodeFSDefault(library.c_str()));
  checked(PyObject_CallMethod(module.get(), "connect", "O", path.get()));
}

}  // namespace gateway::embed
