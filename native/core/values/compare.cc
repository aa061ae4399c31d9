#include "core/values/compare.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

#include "core/values/half.h"

namespace gateway {
namespace {

// A mask's values are all but equal, and far above the rest. Large masks may add up to others.
constexpr double kWidthOfMask = 1.25, kGapBelowMask = 8, kLargeMask = 1e4;
constexpr int kMostMasks = 8;
// Beside a probability near 1, the others are known only to that one's last bit.
constexpr double kShareOfProbability = 1e-3;
constexpr double kShareOfHalf = 1.0 / 200;

// A complex number gives two.
std::vector<double> as_doubles(Floats values) {
  const auto as = [&]<class T>(T value) {
    std::vector<double> all(values.bytes.size() / sizeof(T));
    for (size_t i = 0; i < all.size(); ++i) {
      std::memcpy(&value, values.bytes.data() + i * sizeof(T), sizeof(T));
      all[i] = static_cast<double>(value);
    }
    return all;
  };
  if (values.dtype == DType::kFloat16) return as(Float16{});
  if (values.dtype == DType::kBfloat16) return as(Bfloat16{});
  const bool is_single = values.dtype == DType::kFloat32 || values.dtype == DType::kComplex64;
  return is_single ? as(float{}) : as(double{});
}

}  // namespace

double typical_size(Floats values) {
  std::vector<double> sizes = as_doubles(values);
  std::erase_if(sizes, [](double value) { return value == 0 || !std::isfinite(value); });
  if (sizes.empty()) return 0;
  for (double& size : sizes) size = std::abs(size);
  auto end = sizes.end(), rest = end;
  for (int masks = 0; masks < kMostMasks; ++masks) {
    const double lowest = *std::max_element(sizes.begin(), rest) / kWidthOfMask;
    rest = std::partition(sizes.begin(), rest, [&](double size) { return size < lowest; });
    if (rest == sizes.begin()) break;
    if (*std::max_element(sizes.begin(), rest) * kGapBelowMask <= lowest) end = rest;
    if (end != rest && lowest < kLargeMask) break;
  }
  const auto middle = sizes.begin() + (end - sizes.begin() - 1) / 2;
  std::nth_element(sizes.begin(), middle, end);
  return *middle;
}

Difference difference(Floats got, Floats wanted, double least_floor) {
  const std::vector<double> ours = as_doubles(got), theirs = as_doubles(wanted);
  if (ours.size() != theirs.size()) return {INFINITY, 0};
  double floor = std::max(least_floor, typical_size(wanted));
  for (const double value : theirs) {
    if (std::abs(value) <= 1) floor = std::max(floor, kShareOfProbability * std::abs(value));
  }
  Difference largest;
  for (size_t i = 0; i < ours.size(); ++i) {
    const double a = ours[i], b = theirs[i];
    if (a == b || (std::isnan(a) && std::isnan(b))) continue;
    const double amount = std::abs(a - b) / (std::abs(b) + floor);
    if (!std::isfinite(amount)) return {INFINITY, i};
    if (amount > largest.amount) largest = {amount, i};
  }
  if (info(wanted.dtype).size == 2) largest.amount *= kShareOfHalf;
  return largest;
}

bool is_close(const Tensor& got, const Tensor& wanted, double least_floor, double tolerance) {
  if (got.shape() != wanted.shape()) return false;
  const DType dtype = wanted.dtype();
  const size_t count = wanted.count();
  if (count == 0) return true;
  if (dtype == DType::kString) {
    const Strings ours(got), theirs(wanted);
    for (size_t i = 0; i < count; ++i) {
      if (ours[i] != theirs[i]) return false;
    }
    return true;
  }
  const auto bytes_of = [&](const Tensor& tensor) {
    return std::span(static_cast<const std::byte*>(tensor.data()), count * info(dtype).size);
  };
  const Family family = info(dtype).family;
  if (family != Family::kFloat && family != Family::kComplex) {
    return std::ranges::equal(bytes_of(got), bytes_of(wanted));
  }
  const Floats ours{dtype, bytes_of(got)}, theirs{dtype, bytes_of(wanted)};
  return difference(ours, theirs, least_floor).amount <= tolerance;
}

}  // namespace gateway
