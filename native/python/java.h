// Binds the calls from Python to Java.
#pragma once

#include <nanobind/nanobind.h>

namespace gateway::python {

void bind_java(nanobind::module_& module);

}  // namespace gateway::python
