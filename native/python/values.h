// Carries values between Python and the core. gateway/_tf/arguments.py describes the tuples.
#pragma once

#include <nanobind/nanobind.h>

#include <vector>

#include "core/serving/model.h"

namespace gateway::python {

// Reads a call's arguments. The result borrows from `arguments`, and is read without the GIL but
// destroyed with it.
std::vector<Argument> read_arguments(const nanobind::list& arguments);

// Copies one part of an argument, which must hold numbers.
Tensor read_numbers(const nanobind::tuple& part);

// Copies the outputs into new arrays. `empty` is numpy.empty, and `dtypes` gives its argument for
// each of TensorFlow's numbers.
nanobind::list write_outputs(const std::vector<Output>& outputs, nanobind::handle empty,
                             const nanobind::dict& dtypes);

}  // namespace gateway::python
