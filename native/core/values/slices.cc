#include "core/values/slices.h"

#include <algorithm>
#include <cstring>
#include <limits>

namespace gateway {
namespace {

// Refers to a run along the first dimension of one tensor.
struct Run {
  const Tensor* tensor;
  int64_t begin;
  int64_t end;
};

void require(bool refs) {
  if (!refs) throw Error(Code::kInvalidArgument, "A ragged or sparse value is malformed.");
}

int64_t integer_at(const Tensor& tensor, int64_t index) {
  require(index >= 0 && static_cast<size_t>(index) < tensor.count());
  if (tensor.dtype() == DType::kInt32) return static_cast<const int32_t*>(tensor.data())[index];
  require(tensor.dtype() == DType::kInt64);
  return static_cast<const int64_t*>(tensor.data())[index];
}

Tensor integers(DType dtype, const Shape& shape, const std::vector<int64_t>& values) {
  Tensor tensor = Tensor::allocate(dtype, shape);
  if (dtype == DType::kInt64) {
    std::ranges::copy(values, static_cast<int64_t*>(tensor.data()));
  } else {
    require(values.empty() || std::ranges::max(values) <= std::numeric_limits<int32_t>::max());
    std::ranges::copy(values, static_cast<int32_t*>(tensor.data()));
  }
  return tensor;
}

// Returns the shape of a sparse value, or else that of its flat values.
Shape shape_of(const Value& value) {
  if (value.kind != Kind::kSparse) return value.parts[0].shape();
  Shape shape(value.parts[2].count());
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    shape[axis] = integer_at(value.parts[2], static_cast<int64_t>(axis));
  }
  return shape;
}

// Makes each dimension after the first as large as that of `other`.
void widen(Shape& shape, const Shape& other) {
  require(!other.empty() && other.size() == shape.size());
  for (size_t axis = 1; axis < shape.size(); ++axis) {
    shape[axis] = std::max(shape[axis], other[axis]);
  }
}

void copy_elements(const Tensor& from, int64_t first, const Tensor& to, int64_t place,
                   int64_t count) {
  if (count == 0) return;
  if (from.dtype() == DType::kString) {
    const Strings given(from);
    Strings made(to);
    for (int64_t i = 0; i < count; ++i) {
      made.set(static_cast<size_t>(place + i), given[static_cast<size_t>(first + i)]);
    }
    return;
  }
  const auto size = static_cast<int64_t>(info(from.dtype()).size);
  std::memcpy(static_cast<char*>(to.data()) + place * size,
              static_cast<const char*>(from.data()) + first * size,
              static_cast<size_t>(count * size));
}

// Copies `count` blocks of shape `small` into the corners of as many blocks of shape `large`.
void copy_blocks(const Tensor& from, int64_t first, std::span<const int64_t> small,
                 const Tensor& to, int64_t place, std::span<const int64_t> large, int64_t count) {
  if (std::ranges::equal(small, large)) {
    const int64_t width = element_count(small);
    return copy_elements(from, first * width, to, place * width, count * width);
  }
  for (int64_t i = 0; i < count; ++i) {
    copy_blocks(from, (first + i) * small[0], small.subspan(1), to, (place + i) * large[0],
                large.subspan(1), small[0]);
  }
}

// `like` gives the type and the least shape, since there may be no run.
Tensor join_runs(const Tensor& like, std::span<const Run> runs) {
  Shape shape = like.shape();
  require(!shape.empty());
  shape[0] = 0;
  int64_t given = 0;
  for (const auto& [tensor, begin, end] : runs) {
    const Shape own = tensor->shape();
    widen(shape, own);
    require(0 <= begin && begin <= end && end <= own[0]);
    shape[0] += end - begin;
    given += (end - begin) * element_count(std::span(own).subspan(1));
  }
  Tensor joined = Tensor::allocate(like.dtype(), shape);
  if (given < element_count(shape) && like.dtype() != DType::kString) {
    std::memset(joined.data(), 0, joined.count() * info(like.dtype()).size);
  }
  int64_t place = 0;
  for (const auto& [tensor, begin, end] : runs) {
    const Shape own = tensor->shape();
    copy_blocks(*tensor, begin, std::span(own).subspan(1), joined, place,
                std::span(shape).subspan(1), end - begin);
    place += end - begin;
  }
  return joined;
}

// A dense value is a ragged one with no level. Each level turns its rows into those of the next.
std::vector<Tensor> join_ragged(std::span<const Slice> slices) {
  const std::span<const Tensor> like = slices[0].value.parts;
  std::vector<Run> runs;
  for (const Slice& slice : slices) runs.push_back({&slice.value.parts[0], slice.begin, slice.end});
  std::vector<Tensor> parts;
  for (size_t level = 1; level < like.size(); ++level) {
    std::vector<int64_t> splits{0};
    for (size_t i = 0; i < slices.size(); ++i) {
      const Tensor& own = slices[i].value.parts[level];
      const int64_t first = integer_at(own, runs[i].begin), shift = splits.back() - first;
      for (int64_t row = runs[i].begin; row < runs[i].end; ++row) {
        splits.push_back(integer_at(own, row + 1) + shift);
      }
      runs[i] = {runs[i].tensor, first, splits.back() - shift};
    }
    parts.push_back(integers(like[level].dtype(), {std::ssize(splits)}, splits));
  }
  parts.insert(parts.begin(), join_runs(like[0], runs));
  return parts;
}

std::vector<Tensor> join_sparse(std::span<const Slice> slices) {
  const std::span<const Tensor> like = slices[0].value.parts;
  Shape shape(like[2].count());
  const int64_t rank = std::ssize(shape);
  std::vector<int64_t> indices;
  std::vector<Run> runs;
  for (const auto& [value, begin, end] : slices) {
    widen(shape, shape_of(value));
    const auto count = static_cast<int64_t>(value.parts[1].count());
    for (int64_t i = 0; i < count; ++i) {
      const int64_t row = integer_at(value.parts[0], i * rank);
      if (row < begin || row >= end) continue;
      indices.push_back(row - begin + shape[0]);
      for (int64_t axis = 1; axis < rank; ++axis) {
        indices.push_back(integer_at(value.parts[0], i * rank + axis));
      }
      if (runs.empty() || runs.back().tensor != &value.parts[1] || runs.back().end != i) {
        runs.push_back({&value.parts[1], i, i});
      }
      ++runs.back().end;
    }
    shape[0] += end - begin;
  }
  std::vector<Tensor> parts;
  parts.push_back(integers(like[0].dtype(), {std::ssize(indices) / rank, rank}, indices));
  parts.push_back(join_runs(like[1], runs));
  parts.push_back(integers(like[2].dtype(), {rank}, shape));
  return parts;
}

}  // namespace

int64_t count_rows(const Value& value) {
  if (value.kind == Kind::kSparse) {
    return value.parts[2].count() == 0 ? -1 : integer_at(value.parts[2], 0);
  }
  if (value.parts.size() > 1) return static_cast<int64_t>(value.parts[1].count()) - 1;
  return value.parts[0].rank() == 0 ? -1 : value.parts[0].dim(0);
}

bool can_join(const Value& one, const Value& other, bool pads) {
  const Shape first = shape_of(one), second = shape_of(other);
  if (first.empty() || first.size() != second.size()) return false;
  return pads || std::equal(first.begin() + 1, first.end(), second.begin() + 1);
}

std::vector<Tensor> join(std::span<const Slice> slices) {
  return slices[0].value.kind == Kind::kSparse ? join_sparse(slices) : join_ragged(slices);
}

}  // namespace gateway
