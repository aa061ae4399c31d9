#include "core/backends/row_ops.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>
#include <string_view>

#include "core/util/error.h"

namespace gateway {
namespace {

using Operands = std::span<const Row>;
using Result = std::span<float>;

template <auto function>
void unary(Operands of, Result result) {
  std::ranges::transform(of[0], result.begin(), function);
}

template <auto function>
void binary(Operands of, Result result) {
  const Row a = of[0], b = of[1];
  if (a.size() == b.size()) {
    std::ranges::transform(a, b, result.begin(), function);
  } else if (b.size() == 1) {
    std::ranges::transform(a, result.begin(), [y = b[0]](float x) { return function(x, y); });
  } else {
    std::ranges::transform(b, result.begin(), [x = a[0]](float y) { return function(x, y); });
  }
}

void concatenate(Operands of, Result result) {
  auto next = result.begin();
  for (const Row row : of) next = std::ranges::copy(row, next).out;
}

double sum(Row row) { return std::accumulate(row.begin(), row.end(), 0.0); }

void softmax(Operands of, Result result) {
  const float largest = std::ranges::max(of[0]);
  std::ranges::transform(of[0], result.begin(), [=](float x) { return std::exp(x - largest); });
  const auto total = static_cast<float>(sum(result));
  for (float& value : result) value /= total;
}

// Reading the weights is what takes the time. After a Relu about half of the row is zero, and the
// weights that those would multiply are not read, which changes nothing since they are finite.
[[gnu::always_inline]] inline void add_products(Row row, const float* weights,
                                                float* __restrict result, size_t width) {
  constexpr size_t kChunk = 512;
  std::array<size_t, kChunk> places;
  for (size_t start = 0; start < row.size(); start += kChunk) {
    size_t count = 0;
    for (size_t k = start; k < std::min(start + kChunk, row.size()); ++k) {
      places[count] = k;
      count += row[k] != 0;
    }
    const auto weights_at = [&](size_t i) { return weights + places[i] * width; };
    size_t i = 0;
    for (; i + 4 <= count; i += 4) {
      // The processor cannot foresee which weights are skipped.
      for (size_t next = i + 4; next < std::min(i + 8, count); ++next) {
        __builtin_prefetch(weights_at(next));
      }
      const float x0 = row[places[i]], x1 = row[places[i + 1]];
      const float x2 = row[places[i + 2]], x3 = row[places[i + 3]];
      const float *w0 = weights_at(i), *w1 = weights_at(i + 1);
      const float *w2 = weights_at(i + 2), *w3 = weights_at(i + 3);
      for (size_t j = 0; j < width; ++j) {
        result[j] += x0 * w0[j] + x1 * w1[j] + x2 * w2[j] + x3 * w3[j];
      }
    }
    for (; i < count; ++i) {
      for (size_t j = 0; j < width; ++j) result[j] += row[places[i]] * weights_at(i)[j];
    }
  }
}

void multiply(Operands of, Result result) {
  std::ranges::fill(result, 0.0F);
  add_products(of[0], of[1].data(), result.data(), result.size());
}

#if defined(__x86_64__)
[[gnu::target("avx2,fma")]] void multiply_with_avx2(Operands of, Result result) {
  std::ranges::fill(result, 0.0F);
  add_products(of[0], of[1].data(), result.data(), result.size());
}

RowOp fastest_multiply() {
  const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  return has_avx2 ? multiply_with_avx2 : multiply;
}
#else
// Every arm64 processor has vectors and fused multiply-add, so the plain code uses them.
RowOp fastest_multiply() { return multiply; }
#endif

float selu(float x) {
  constexpr float kScale = 1.0507009873554805F, kAlpha = 1.6732632423543772F;
  return kScale * (x < 0 ? kAlpha * std::expm1(x) : x);
}

constexpr std::pair<std::string_view, RowOp> kOps[] = {
    {"Abs", unary<[](float x) { return std::abs(x); }>},
    {"AddV2", binary<std::plus<float>{}>},
    {"ConcatV2", concatenate},
    {"Elu", unary<[](float x) { return x < 0 ? std::expm1(x) : x; }>},
    {"Erf", unary<[](float x) { return std::erf(x); }>},
    {"Erfc", unary<[](float x) { return std::erfc(x); }>},
    {"LeakyRelu", binary<[](float x, float alpha) { return x < 0 ? alpha * x : x; }>},
    {"Log", unary<[](float x) { return std::log(x); }>},
    {"Maximum", binary<[](float x, float y) { return std::max(x, y); }>},
    {"Mean",
     [](Operands of, Result result) {
       result[0] = static_cast<float>(sum(of[0]) / static_cast<double>(of[0].size()));
     }},
    {"Minimum", binary<[](float x, float y) { return std::min(x, y); }>},
    {"Mul", binary<std::multiplies<float>{}>},
    {"Neg", unary<std::negate<float>{}>},
    {"RealDiv", binary<std::divides<float>{}>},
    {"Relu", unary<[](float x) { return std::max(x, 0.0F); }>},
    {"Relu6", unary<[](float x) { return std::clamp(x, 0.0F, 6.0F); }>},
    {"Rsqrt", unary<[](float x) { return 1 / std::sqrt(x); }>},
    {"Selu", unary<selu>},
    {"Sigmoid", unary<[](float x) { return 1 / (1 + std::exp(-x)); }>},
    {"Softmax", softmax},
    {"Sqrt", unary<[](float x) { return std::sqrt(x); }>},
    {"Square", unary<[](float x) { return x * x; }>},
    {"SquaredDifference", binary<[](float x, float y) { return (x - y) * (x - y); }>},
    {"Sub", binary<std::minus<float>{}>},
    {"Sum", [](Operands of, Result result) { result[0] = static_cast<float>(sum(of[0])); }},
    {"Tanh", unary<[](float x) { return std::tanh(x); }>},
};

}  // namespace

RowOp row_op(const std::string& name) {
  if (name == "MatMul") return fastest_multiply();
  for (const auto& [listed, op] : kOps) {
    if (listed == name) return op;
  }
  throw Error(Code::kInternal, "The row backend has no op " + quote(name) + ".");
}

}  // namespace gateway
