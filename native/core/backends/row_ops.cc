#include "core/backends/row_ops.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <functional>
#include <numeric>
#include <string_view>

#include "core/util/error.h"
#include "core/util/fastest.h"

namespace gateway {
namespace {

using Operands = std::span<const Row>;
using Result = std::span<float>;

template <auto function>
void unary(Operands of, Result result) {
  std::ranges::transform(of[0], result.begin(), function);
}

template <auto function>
[[gnu::always_inline]] inline void pairwise(Operands of, Result result) {
  const Row a = of[0], b = of[1];
  if (a.size() == b.size()) {
    for (size_t i = 0; i < result.size(); ++i) result[i] = function(a[i], b[i]);
  } else if (b.size() == 1) {
    std::ranges::transform(a, result.begin(), [y = b[0]](float x) { return function(x, y); });
  } else {
    std::ranges::transform(b, result.begin(), [x = a[0]](float y) { return function(x, y); });
  }
}

template <auto function>
constexpr RowOp binary = Fastest<pairwise<function>>::run;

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

[[gnu::always_inline]] inline void multiply(Operands of, Result result) {
  std::ranges::fill(result, 0.0F);
  add_products(of[0], of[1].data(), result.data(), result.size());
}

// Gives exp(x) - 1 to two units in the last place, with x taken to lie within ±80. Unlike
// std::expm1, the compiler can compute it for several floats at a time.
[[gnu::always_inline]] inline float bounded_expm1(float x) {
  constexpr float kLog2e = 1.44269504F, kLn2 = 0.693359375F, kLn2Rest = -2.12194440e-4F;
  constexpr float kRounder = 0x1.8p23F;  // adding it leaves an integer in the lowest bits
  const auto size = std::min(std::bit_cast<int32_t>(std::abs(x)), std::bit_cast<int32_t>(80.0F));
  x = std::copysign(std::bit_cast<float>(size), x);
  const float rounded = x * kLog2e + kRounder, n = rounded - kRounder;
  const float r = x - n * kLn2 - n * kLn2Rest;
  const float tail = 1 / 24.0F + r * (1 / 120.0F + r * (1 / 720.0F + r * (1 / 5040.0F)));
  const float series = r + r * r * (1 / 2.0F + r * (1 / 6.0F + r * tail));
  const auto scale = std::bit_cast<float>((std::bit_cast<uint32_t>(rounded) + 127) << 23);
  return scale * series + (scale - 1);
}

// Its smallest values matter if a logarithm follows.
[[gnu::always_inline]] inline void sigmoid(Operands of, Result result) {
  const float* x = of[0].data();
  int far_below = 0;
  for (size_t i = 0; i < result.size(); ++i) {
    far_below |= x[i] < -80;
    result[i] = 1 / (2 + bounded_expm1(-x[i]));
  }
  for (size_t i = 0; far_below && i < result.size(); ++i) {
    if (x[i] < -80) result[i] = std::exp(x[i]);
  }
}

[[gnu::always_inline]] inline void tanh(Operands of, Result result) {
  const float* x = of[0].data();
  for (size_t i = 0; i < result.size(); ++i) {
    const float grown = bounded_expm1(2 * x[i]);
    result[i] = grown / (grown + 2);
  }
}

// Computes some columns of a block, whose sums the compiler keeps in registers.
template <size_t kColumns>
[[gnu::always_inline]] inline void multiply_tile(Row row, const float* weights, size_t width,
                                                 float* result, size_t stride) {
  float sums[kBlock][kColumns] = {};
  for (size_t k = 0; k < row.size(); ++k) {
    for (size_t i = 0; i < kBlock; ++i) {
      const float x = row.data()[i * stride + k];
#pragma GCC unroll 1  // or it would be unrolled before it is vectorised
      for (size_t j = 0; j < kColumns; ++j) sums[i][j] += x * weights[k * width + j];
    }
  }
  for (size_t i = 0; i < kBlock; ++i) std::ranges::copy(sums[i], result + i * stride);
}

[[gnu::always_inline]] inline void multiply_tiles(Row row, const float* weights, Result result,
                                                  size_t stride) {
  const size_t width = result.size();
  size_t at = 0;
  for (; at + 16 <= width; at += 16)
    multiply_tile<16>(row, weights + at, width, &result[at], stride);
  for (; at < width; ++at) multiply_tile<1>(row, weights + at, width, &result[at], stride);
}

void select(Operands of, Result result) {
  for (size_t i = 0; i < result.size(); ++i) {
    const float first = of[1][i], second = of[2][i];
    result[i] = of[0][i] != 0 ? first : second;
  }
}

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
    {"MatMul", Fastest<multiply>::run},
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
    {"SelectV2", select},
    {"Selu", unary<selu>},
    {"Sigmoid", Fastest<sigmoid>::run},
    {"Softmax", softmax},
    {"Sqrt", unary<[](float x) { return std::sqrt(x); }>},
    {"Square", unary<[](float x) { return x * x; }>},
    {"SquaredDifference", binary<[](float x, float y) { return (x - y) * (x - y); }>},
    {"Sub", binary<std::minus<float>{}>},
    {"Sum", [](Operands of, Result result) { result[0] = static_cast<float>(sum(of[0])); }},
    {"Tanh", Fastest<tanh>::run},
    {"Tile", [](Operands of, Result result) { std::ranges::fill(result, of[0][0]); }},
};

}  // namespace

void multiply_block(Row row, const float* weights, std::span<float> result, size_t stride) {
  Fastest<multiply_tiles>::run(row, weights, result, stride);
}

RowOp row_op(const std::string& name) {
  for (const auto& [listed, op] : kOps) {
    if (listed == name) return op;
  }
  throw Error(Code::kInternal, "The row backend has no op " + quote(name) + ".");
}

}  // namespace gateway
