// Wraps TensorFlow's tensors, and refuses the shapes on which TensorFlow would abort.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/tf/dtype.h"
#include "core/tf/handles.h"

namespace gateway {

using Shape = std::vector<int64_t>;

// Returns the number of elements, or -1 if a dimension is negative or the product overflows.
int64_t element_count(std::span<const int64_t> shape);

// Returns "[?, 3]" for {-1, 3} when `open` is set, else "[-1, 3]".
std::string shape_text(std::span<const int64_t> shape, bool open = false);

// Owns one TF_Tensor. It needs no session, and may be moved to another thread.
class Tensor {
 public:
  explicit Tensor(Scoped<TF_Tensor> handle) : handle_(std::move(handle)) {}

  // Makes a new tensor. Numbers are left for the caller to write. Strings start empty.
  static Tensor allocate(DType dtype, std::span<const int64_t> shape);

  // Makes a tensor over the caller's numbers, which must outlive every use of it. Returns nothing
  // if they are not aligned.
  static std::optional<Tensor> borrow(DType dtype, std::span<const int64_t> shape, void* data);

  // Makes another tensor over the numbers of this one, which must outlive it.
  Tensor view() const { return view(shape()); }
  Tensor view(std::span<const int64_t> shape) const;  // which has as many elements

  // Makes a tensor that has its own copy of this one's numbers.
  Tensor copy() const;

  TF_Tensor* get() const { return handle_.get(); }
  DType dtype() const { return static_cast<DType>(tf.TensorType(get())); }
  int rank() const { return tf.NumDims(get()); }
  int64_t dim(int axis) const { return tf.Dim(get(), axis); }
  Shape shape() const;
  size_t count() const { return static_cast<size_t>(tf.TensorElementCount(get())); }

  // A fetched tensor can alias a constant or a variable: copy from it, and never write to it.
  void* data() const { return tf.TensorData(get()); }

 private:
  Scoped<TF_Tensor> handle_;
};

// Reads and writes the elements of a string tensor, which must outlive this view.
class Strings {
 public:
  explicit Strings(const Tensor& tensor) : cells_(static_cast<TF_TString*>(tensor.data())) {}

  std::string_view operator[](size_t i) const {
    return {tf.StringGetDataPointer(cells_ + i), tf.StringGetSize(cells_ + i)};
  }
  void set(size_t i, std::string_view text) { tf.StringCopy(cells_ + i, text.data(), text.size()); }

 private:
  TF_TString* cells_;
};

}  // namespace gateway
