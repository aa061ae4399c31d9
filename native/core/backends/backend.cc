#include "core/backends/backend.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "core/util/fastest.h"
#include "core/values/slices.h"

namespace gateway {
namespace {

// It compares their bits as integers, which the compiler can do several at a time.
[[gnu::always_inline]] inline bool none_exceeds(std::span<const float> values, float limit) {
  const auto most = std::bit_cast<int32_t>(limit);
  int32_t over = 0;
  for (const float value : values) {
    over |= most - (std::bit_cast<int32_t>(value) & std::numeric_limits<int32_t>::max());
  }
  return over >= 0;
}

}  // namespace

bool fit(std::span<const Tensor> tensors, std::span<const PartitionInput> inputs) {
  std::vector<std::pair<int64_t, int64_t>> sizes;  // what each negative number has stood for
  for (size_t i = 0; i < tensors.size(); ++i) {
    const Shape& shape = inputs[i].shape;
    if (tensors[i].dtype() != inputs[i].dtype || tensors[i].rank() != std::ssize(shape)) {
      return false;
    }
    for (int axis = 0; axis < std::ssize(shape); ++axis) {
      const int64_t size = tensors[i].dim(axis);
      int64_t wanted = shape[static_cast<size_t>(axis)];
      if (wanted < 0) {
        const auto met = std::ranges::find(sizes, wanted, &std::pair<int64_t, int64_t>::first);
        wanted = (met == sizes.end() ? sizes.emplace_back(wanted, size) : *met).second;
      }
      if (size == 0 || size != wanted) return false;
    }
  }
  return true;
}

std::vector<Tensor> rows_of(std::span<const Tensor> tensors, int64_t begin, int64_t end) {
  std::vector<Tensor> cut;
  for (const Tensor& tensor : tensors) {
    const Slice slice{{Kind::kDense, {&tensor, 1}}, begin, end};
    cut.push_back(std::move(join({&slice, 1})[0]));
  }
  return cut;
}

bool is_within(std::span<const float> values, float limit) {
  return Fastest<none_exceeds>::run(values, limit);
}

}  // namespace gateway
