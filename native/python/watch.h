// Binds what a watch needs of the core: its versions, and the means to give a load up.
#pragma once

#include <nanobind/nanobind.h>

namespace gateway::python {

void bind_watch(nanobind::module_& module);

}  // namespace gateway::python
