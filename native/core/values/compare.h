// Defines when two answers are close enough, for every check in the project.
#pragma once

#include <span>

#include "core/tf/tensor.h"

namespace gateway {

// Kernels add in another order for another batch size or backend, so floats differ by rounding.
// This is the largest difference that is allowed, unless the user gives another.
inline constexpr double kTolerance = 1e-4;

// An answer that is smaller than this may be what rounding has left of larger numbers. It is the
// least floor where nothing is known of an output's usual size.
inline constexpr double kLeastFloor = 0.01;

// Refers to the values of a tensor of floats or of complex numbers.
struct Floats {
  DType dtype;
  std::span<const std::byte> bytes;
};

// Says how far two tensors are apart, and at which of their floats.
struct Difference {
  double amount = 0;
  size_t index = 0;
};

// Returns the median magnitude of the finite values that are not zero, or else zero. Values that
// stand for "masked", such as -1e9, are left out, however many there are.
double typical_size(Floats values);

// Divides each element's error by its own magnitude plus a floor. The floor is the largest of the
// typical size of `wanted`, a thousandth of its largest value that is at most 1, and `least_floor`.
// NaN equals NaN. The errors of 16-bit floats count for a two-hundredth, so that one tolerance
// serves all types.
Difference difference(Floats got, Floats wanted, double least_floor);

// Says whether two tensors of one type are equal or, if they hold floats, within the tolerance.
bool is_close(const Tensor& got, const Tensor& wanted, double least_floor,
              double tolerance = kTolerance);

}  // namespace gateway
