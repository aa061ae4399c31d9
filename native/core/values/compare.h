// Compares two answers that may differ by rounding.
#pragma once

#include "core/tf/tensor.h"

namespace gateway {

// Returns the largest finite magnitude among a tensor's floats, or zero if it has none.
double largest_float(const Tensor& tensor);

// Says whether two tensors of one type have the same shape and elements. Floats may differ by
// `margin`, and NaN equals NaN.
bool is_close(const Tensor& one, const Tensor& other, double margin);

}  // namespace gateway
