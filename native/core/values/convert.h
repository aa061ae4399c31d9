// Copies a caller's elements into a tensor of the type that the graph wants.
#pragma once

#include <span>
#include <string>

#include "core/values/argument.h"

namespace gateway {

// Returns whether data of one type can mean the other. Single values may still not fit.
bool convertible(DType from, DType to);

// This is thrown for an element that the target type cannot hold.
struct Misfit {
  size_t index;
  std::string value;
  const char* reason;
};

// Copies the array into a new tensor. `shape` must have as many elements as `array`, and the types
// must be convertible. Throws Misfit.
Tensor to_tensor(const Array& array, DType dtype, std::span<const int64_t> shape);

}  // namespace gateway
