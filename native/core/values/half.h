// Converts to and from the two 16-bit floats. Both round to nearest, ties to even, as TensorFlow
// does.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

namespace gateway {

// A bfloat16 is the upper half of a float32.
struct Bfloat16 {
  uint16_t bits;

  Bfloat16() = default;
  explicit Bfloat16(float value) {
    const auto wide = std::bit_cast<uint32_t>(value);
    const uint32_t rounded = wide + 0x7fff + ((wide >> 16) & 1);
    bits = static_cast<uint16_t>(std::isnan(value) ? 0x7fc0 : rounded >> 16);
  }
  explicit operator double() const { return std::bit_cast<float>(uint32_t{bits} << 16); }
};

// A float16 is IEEE 754's binary16.
struct Float16 {
  uint16_t bits;

  Float16() = default;
  explicit Float16(float value) {
    const float size = std::fabs(value);
    uint32_t magnitude;
    if (std::isnan(value)) {
      magnitude = 0x7e00;
    } else if (size >= 65520.0f) {
      magnitude = 0x7c00;
    } else if (size < 0x1p-14f) {
      magnitude = static_cast<uint32_t>(std::nearbyint(size * 0x1p24f));
    } else {
      const uint32_t rebiased = std::bit_cast<uint32_t>(size) - ((127u - 15) << 23);
      magnitude = (rebiased + 0xfff + ((rebiased >> 13) & 1)) >> 13;
    }
    bits = static_cast<uint16_t>(magnitude | (std::signbit(value) ? 0x8000 : 0));
  }
  explicit operator double() const {
    const int exponent = (bits >> 10) & 0x1f;
    const int fraction = bits & 0x3ff;
    const double size = exponent == 0x1f ? (fraction == 0 ? INFINITY : NAN)
                        : exponent == 0  ? std::ldexp(fraction, -24)
                                         : std::ldexp(fraction + 0x400, exponent - 25);
    return (bits & 0x8000) != 0 ? -size : size;
  }
};

}  // namespace gateway
