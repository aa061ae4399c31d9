// Binds the ways of calling a model: the methods of ModelRef that run a route, Job and Mailbox.
#pragma once

#include <nanobind/nanobind.h>

#include "reference.h"

namespace gateway::python {

void bind_calls(nanobind::module_& module, nanobind::class_<PythonRef>& refs);

}  // namespace gateway::python
