#include "core/values/convert.h"

#include <algorithm>
#include <charconv>
#include <complex>
#include <limits>
#include <type_traits>
#include <utility>

#include "core/values/half.h"

namespace gateway {
namespace {

constexpr size_t kChunk = 256;
constexpr const char* kOutOfRange = "is out of range";

template <class T>
constexpr bool kIsComplex = false;
template <class T>
constexpr bool kIsComplex<std::complex<T>> = true;

// Going through the widest type of T's family keeps the number of loops small.
template <class T>
using Wide = std::conditional_t<
    kIsComplex<T>, std::complex<double>,
    std::conditional_t<!std::is_integral_v<T>, double,
                       std::conditional_t<std::is_same_v<T, uint64_t>, uint64_t, int64_t>>>;

template <class Visitor>
void with_number_type(DType dtype, Visitor visit) {
  using enum DType;
  // clang-format off
  switch (info(dtype).storage) {
    case kFloat16:    return visit(Float16{});
    case kBfloat16:   return visit(Bfloat16{});
    case kFloat32:    return visit(float{});
    case kFloat64:    return visit(double{});
    case kInt8:       return visit(int8_t{});
    case kInt16:      return visit(int16_t{});
    case kInt32:      return visit(int32_t{});
    case kInt64:      return visit(int64_t{});
    case kUint8:      return visit(uint8_t{});
    case kUint16:     return visit(uint16_t{});
    case kUint32:     return visit(uint32_t{});
    case kUint64:     return visit(uint64_t{});
    case kComplex64:  return visit(std::complex<float>{});
    case kComplex128: return visit(std::complex<double>{});
    default: throw Error(Code::kInternal, std::string(info(dtype).name) + " is not a number.");
  }
  // clang-format on
}

template <class T>
[[noreturn]] void misfit(size_t index, T value, const char* reason) {
  char text[32];
  throw Misfit{index, std::string(text, std::to_chars(text, std::end(text), value).ptr), reason};
}

template <class To, class From>
To narrow(From value, size_t index) {
  if constexpr (kIsComplex<To>) {
    using Part = typename To::value_type;
    if constexpr (kIsComplex<From>) {
      return {narrow<Part>(value.real(), index), narrow<Part>(value.imag(), index)};
    } else {
      return {narrow<Part>(value, index), 0};
    }
  } else if constexpr (std::is_integral_v<To> && std::is_integral_v<From>) {
    if (!std::in_range<To>(value)) misfit(index, value, kOutOfRange);
    return static_cast<To>(value);
  } else if constexpr (std::is_integral_v<To>) {
    using Limits = std::numeric_limits<To>;
    if (value != std::trunc(value)) misfit(index, value, "is not a whole number");
    // Both bounds are powers of two, so a double holds them exactly.
    const double end = 2 * static_cast<double>(Limits::max() / 2 + 1);
    if (value < static_cast<double>(Limits::min()) || value >= end) {
      misfit(index, value, kOutOfRange);
    }
    return static_cast<To>(value);
  } else if constexpr (std::is_same_v<To, double>) {
    return static_cast<double>(value);
  } else {
    const To result(static_cast<float>(value));
    if (std::isinf(static_cast<double>(result)) && !std::isinf(static_cast<double>(value))) {
      misfit(index, value, kOutOfRange);
    }
    return result;
  }
}

template <class From>
void narrow_chunk(std::span<const From> values, size_t first, DType dtype, void* data) {
  with_number_type(dtype, [&]<class To>(To) {
    if constexpr (kIsComplex<To> || !kIsComplex<From>) {
      To* out = static_cast<To*>(data) + first;
      for (size_t i = 0; i < values.size(); ++i) out[i] = narrow<To>(values[i], first + i);
    }
  });
}

void convert_numbers(const Array& array, size_t count, DType dtype, void* data) {
  with_number_type(array.dtype, [&]<class From>(From) {
    From given[kChunk];
    Wide<From> wide[kChunk];
    for (size_t first = 0; first < count; first += kChunk) {
      const size_t size = std::min(kChunk, count - first);
      array.elements->read(first, size, given);
      for (size_t i = 0; i < size; ++i) wide[i] = static_cast<Wide<From>>(given[i]);
      narrow_chunk<Wide<From>>({wide, size}, first, dtype, data);
    }
  });
}

void copy_strings(const Array& array, size_t count, Strings strings) {
  std::string_view given[kChunk];
  for (size_t first = 0; first < count; first += kChunk) {
    const size_t size = std::min(kChunk, count - first);
    array.elements->read(first, size, given);
    for (size_t i = 0; i < size; ++i) strings.set(first + i, given[i]);
  }
}

}  // namespace

bool convertible(DType from, DType to) {
  const Family source = info(from).family;
  const Family target = info(to).family;
  if (target == Family::kOpaque) return false;
  if (source == target) return true;
  return (source == Family::kInteger || source == Family::kFloat) && target != Family::kBool &&
         target != Family::kText;
}

Tensor to_tensor(const Array& array, DType dtype, std::span<const int64_t> shape) {
  Tensor tensor = Tensor::allocate(dtype, shape);
  const auto count = static_cast<size_t>(element_count(shape));
  if (count == 0) return tensor;
  if (dtype == DType::kString) {
    copy_strings(array, count, Strings(tensor));
  } else if (array.dtype == info(dtype).storage) {
    array.elements->read(0, count, tensor.data());
  } else {
    convert_numbers(array, count, dtype, tensor.data());
  }
  return tensor;
}

}  // namespace gateway
