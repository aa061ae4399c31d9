// Cuts dense, ragged and sparse values along their first dimension, and joins the cuts.
#pragma once

#include <span>
#include <vector>

#include "core/values/port.h"

namespace gateway {

// Refers to the tensors of one input or output.
struct Value {
  Kind kind;
  std::span<const Tensor> parts;
};

// Refers to some rows of a value, from `begin` up to `end`.
struct Slice {
  Value value;
  int64_t begin;
  int64_t end;
};

// Returns the size of the first dimension, or -1 for a scalar.
int64_t count_rows(const Value& value);

// Says whether the rows of two values of one port have the same shape or, with `pads`, rank.
bool can_join(const Value& one, const Value& other, bool pads);

// Returns the parts of a new value that has those rows, in order. Smaller ones are padded with
// zeros or empty strings. Throws if a ragged or sparse value does not hold together.
std::vector<Tensor> join(std::span<const Slice> slices);

}  // namespace gateway
