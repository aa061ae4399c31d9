#include "core/values/compare.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/values/half.h"

namespace gateway {
namespace {

// Visits the floats of a tensor as a span of their own type. A complex number is two of them.
template <class Visitor>
auto with_floats(const Tensor& tensor, Visitor visit) {
  const DType dtype = tensor.dtype();
  const size_t bytes = tensor.count() * info(dtype).size;
  const auto as = [&]<class T>(T) {
    return visit(std::span(static_cast<const T*>(tensor.data()), bytes / sizeof(T)));
  };
  if (dtype == DType::kFloat16) return as(Float16{});
  if (dtype == DType::kBfloat16) return as(Bfloat16{});
  return dtype == DType::kFloat32 || dtype == DType::kComplex64 ? as(float{}) : as(double{});
}

bool has_floats(const Tensor& tensor) {
  const Family family = info(tensor.dtype()).family;
  return family == Family::kFloat || family == Family::kComplex;
}

}  // namespace

double largest_float(const Tensor& tensor) {
  if (!has_floats(tensor)) return 0;
  return with_floats(tensor, [](auto values) {
    double largest = 0;
    for (const auto value : values) {
      const double size = std::abs(static_cast<double>(value));
      if (std::isfinite(size)) largest = std::max(largest, size);
    }
    return largest;
  });
}

bool is_close(const Tensor& one, const Tensor& other, double margin) {
  if (one.shape() != other.shape()) return false;
  const size_t count = one.count();
  if (count == 0) return true;
  if (one.dtype() == DType::kString) {
    const Strings ones(one), others(other);
    for (size_t i = 0; i < count; ++i) {
      if (ones[i] != others[i]) return false;
    }
    return true;
  }
  if (!has_floats(one)) {
    return std::memcmp(one.data(), other.data(), count * info(one.dtype()).size) == 0;
  }
  return with_floats(one, [&]<class T>(std::span<const T> values) {
    return std::equal(
        values.begin(), values.end(), static_cast<const T*>(other.data()), [&](T first, T second) {
          const auto a = static_cast<double>(first), b = static_cast<double>(second);
          return a == b || std::abs(a - b) <= margin || (std::isnan(a) && std::isnan(b));
        });
  });
}

}  // namespace gateway
