// Copies a gateway._load.plan.Plan into the core's own.
#pragma once

#include <nanobind/nanobind.h>

#include "core/backends/partition.h"
#include "core/session/plan.h"

namespace gateway::python {

// Reads a str as UTF-8, or bytes as they are. Surrogate escapes stand for a file name's raw bytes.
std::string read_text(nanobind::handle text);

Action read_action(nanobind::handle action);
Extension read_extension(nanobind::handle extension);
Packing read_packing(nanobind::handle packing);
PartitionPlan read_partition(nanobind::handle partition);
Plan read_plan(nanobind::handle plan);

}  // namespace gateway::python
