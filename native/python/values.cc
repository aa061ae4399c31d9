#include "values.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cstring>
#include <optional>

#include "gil.h"

namespace nb = nanobind;

namespace gateway::python {
namespace {

// Reads numbers through Python's buffer protocol. It is made and destroyed with the GIL.
class Buffer : public Elements {
 public:
  Buffer(nb::handle source, int flags, size_t element_size) : element_size_(element_size) {
    if (PyObject_GetBuffer(source.ptr(), &view_, flags) != 0) throw nb::python_error();
  }
  ~Buffer() override { PyBuffer_Release(&view_); }
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;

  char* data() const { return static_cast<char*>(view_.buf); }
  size_t count() const { return static_cast<size_t>(view_.len) / element_size_; }

  void read(size_t first, size_t count, void* out) const override {
    std::memcpy(out, data() + first * element_size_, count * element_size_);
  }

 private:
  Py_buffer view_;
  size_t element_size_;
};

// Reads strings from a list of str and bytes. The list is the encoder's own, so no other thread
// changes it.
class Texts : public Elements {
 public:
  explicit Texts(const nb::list& items) {
    views_.reserve(items.size());
    for (nb::handle item : items) {
      Py_ssize_t size = 0;
      const char* data = nullptr;
      if (PyBytes_Check(item.ptr())) {
        data = PyBytes_AsString(item.ptr());
        size = PyBytes_Size(item.ptr());
      } else if ((data = PyUnicode_AsUTF8AndSize(item.ptr(), &size)) == nullptr) {
        throw nb::python_error();
      }
      views_.emplace_back(data, static_cast<size_t>(size));
    }
  }

  size_t count() const { return views_.size(); }

  void read(size_t first, size_t count, void* out) const override {
    std::copy_n(views_.data() + first, count, static_cast<std::string_view*>(out));
  }

 private:
  std::vector<std::string_view> views_;
};

Array read_array(const nb::tuple& part) {
  Array array{static_cast<DType>(nb::cast<int>(part[0])), nb::cast<Shape>(part[1]), nullptr};
  const auto keep = [&](auto elements) {
    if (static_cast<int64_t>(elements->count()) != element_count(array.shape)) {
      throw Error(Code::kInternal, "An array's data does not match its shape.");
    }
    array.elements = std::move(elements);
  };
  if (array.dtype == DType::kString) {
    keep(std::make_unique<Texts>(nb::cast<nb::list>(part[2])));
  } else if (array.dtype != DType::kUnknown) {
    keep(std::make_unique<Buffer>(part[2], PyBUF_SIMPLE, info(array.dtype).size));
  }
  return array;
}

nb::tuple write_tensor(const Tensor& tensor, nb::handle empty, const nb::dict& dtypes) {
  const DTypeInfo type = info(tensor.dtype());
  const int code = static_cast<int>(type.storage);
  const size_t count = tensor.count();
  nb::list shape;
  for (int axis = 0; axis < tensor.rank(); ++axis) shape.append(tensor.dim(axis));
  if (type.family == Family::kText) {
    const Strings strings(tensor);
    nb::list items;
    for (size_t i = 0; i < count; ++i) {
      const std::string_view text = strings[i];
      items.append(nb::bytes(text.data(), text.size()));
    }
    return nb::make_tuple(code, shape, items);
  }
  const nb::object array = empty(shape, dtypes[nb::int_(code)]);
  if (count > 0) {
    const Buffer buffer(array, PyBUF_WRITABLE, type.size);
    constexpr size_t kWorthReleasing = 1 << 20;
    std::optional<WithoutGil> released;
    if (count * type.size >= kWorthReleasing) released.emplace();
    std::memcpy(buffer.data(), tensor.data(), count * type.size);
  }
  return nb::make_tuple(code, shape, array);
}

}  // namespace

std::vector<Argument> read_arguments(const nb::list& arguments) {
  std::vector<Argument> result(arguments.size());
  for (size_t i = 0; i < result.size(); ++i) {
    const auto encoded = nb::cast<nb::tuple>(arguments[i]);
    Argument& argument = result[i];
    argument.form = static_cast<Form>(nb::cast<int>(encoded[0]));
    for (nb::handle part : nb::cast<nb::list>(encoded[1])) {
      argument.parts.push_back(read_array(nb::cast<nb::tuple>(part)));
    }
    if (argument.form == Form::kInvalid) {
      argument.flaw = nb::cast<std::string>(encoded[2]);
      argument.flaw_at = nb::cast<size_t>(encoded[3]);
    }
  }
  return result;
}

Tensor read_numbers(const nb::tuple& part) {
  const Array array = read_array(part);
  Tensor tensor = Tensor::allocate(array.dtype, array.shape);
  array.elements->read(0, tensor.count(), tensor.data());
  return tensor;
}

nb::list write_outputs(const std::vector<Output>& outputs, nb::handle empty,
                       const nb::dict& dtypes) {
  nb::list result;
  for (const Output& output : outputs) {
    nb::list parts;
    for (const Tensor& tensor : output.parts) parts.append(write_tensor(tensor, empty, dtypes));
    result.append(nb::make_tuple(static_cast<int>(output.kind), parts));
  }
  return result;
}

}  // namespace gateway::python
