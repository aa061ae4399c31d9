#include "core/tf/tensor.h"

#include <algorithm>
#include <cstring>

#include "core/tf/buffers.h"

namespace gateway {
namespace {

void free_numbers(void*, size_t bytes, void* block) { free_buffer(block, bytes); }

// TensorFlow runs no destructor on the cells of a buffer that it was given.
void free_strings(void* data, size_t bytes, void* block) {
  for (auto& cell : std::span(static_cast<TF_TString*>(data), bytes / sizeof(TF_TString))) {
    tf.StringDealloc(&cell);
  }
  free_buffer(block, bytes);
}

size_t byte_size(DType dtype, std::span<const int64_t> shape) {
  constexpr size_t kMaxRank = 253;  // TensorFlow aborts beyond it
  const int64_t count = element_count(shape);
  size_t bytes = 0;
  if (count < 0 || shape.size() > kMaxRank ||
      __builtin_mul_overflow(static_cast<size_t>(count), info(dtype).size, &bytes)) {
    throw Error(Code::kInvalidArgument, "No tensor can have shape " + shape_text(shape) + ".");
  }
  return bytes;
}

Tensor over(DType dtype, std::span<const int64_t> shape, Buffer buffer, size_t bytes,
            void (*free)(void*, size_t, void*)) {
  return Tensor(
      own(tf.NewTensor(static_cast<int>(dtype), shape.data(), static_cast<int>(shape.size()),
                       buffer.data, bytes, free, buffer.block)));
}

}  // namespace

int64_t element_count(std::span<const int64_t> shape) {
  // TensorFlow aborts on a product that overflows on the way, even if a later dimension is zero.
  int64_t product = 1;
  bool empty = false;
  for (int64_t dim : shape) {
    empty |= dim == 0;
    if (dim < 0 || __builtin_mul_overflow(product, std::max<int64_t>(dim, 1), &product)) return -1;
  }
  return empty ? 0 : product;
}

std::string shape_text(std::span<const int64_t> shape, bool open) {
  std::string text = "[";
  for (int64_t dim : shape) {
    if (text.size() > 1) text += ", ";
    text += open && dim < 0 ? "?" : std::to_string(dim);
  }
  return text + "]";
}

Tensor Tensor::allocate(DType dtype, std::span<const int64_t> shape) {
  const size_t bytes = byte_size(dtype, shape);
  const Buffer buffer = allocate_buffer(bytes);
  if (dtype != DType::kString) return over(dtype, shape, buffer, bytes, free_numbers);
  for (auto& cell : std::span(static_cast<TF_TString*>(buffer.data), bytes / sizeof(TF_TString))) {
    tf.StringInit(&cell);
  }
  return over(dtype, shape, buffer, bytes, free_strings);
}

std::optional<Tensor> Tensor::borrow(DType dtype, std::span<const int64_t> shape, void* data) {
  if (data == nullptr || reinterpret_cast<uintptr_t>(data) % kAlignment != 0) return std::nullopt;
  return over(dtype, shape, {data, nullptr}, byte_size(dtype, shape), [](void*, size_t, void*) {});
}

Tensor Tensor::view(std::span<const int64_t> dims) const {
  return over(dtype(), dims, {data(), nullptr}, byte_size(dtype(), dims),
              [](void*, size_t, void*) {});
}

Tensor Tensor::copy() const {
  Tensor made = allocate(dtype(), shape());
  if (count() > 0) std::memcpy(made.data(), data(), count() * info(dtype()).size);
  return made;
}

Shape Tensor::shape() const {
  Shape dims(static_cast<size_t>(rank()));
  for (size_t axis = 0; axis < dims.size(); ++axis) dims[axis] = dim(static_cast<int>(axis));
  return dims;
}

}  // namespace gateway
