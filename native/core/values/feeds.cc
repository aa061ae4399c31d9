#include "core/values/feeds.h"

#include <algorithm>

#include "core/values/convert.h"
#include "core/values/rows.h"

namespace gateway {
namespace {

// Names only the family, so that a message does not depend on a language's default integer.
const char* contents(DType dtype) {
  switch (info(dtype).family) {
    case Family::kBool:
      return "booleans";
    case Family::kInteger:
      return "integers";
    case Family::kFloat:
      return "floating-point numbers";
    case Family::kComplex:
      return "complex numbers";
    case Family::kText:
      return "text";
    default:
      return "no elements";
  }
}

std::string wants(const Port& port) {
  const char* kind = port.kind == Kind::kRagged   ? "ragged "
                     : port.kind == Kind::kSparse ? "sparse "
                                                  : "";
  return std::string("wants ") + kind + info(port.dtype()).name +
         (port.shape ? " with shape " + shape_text(*port.shape, true) : "");
}

std::string wrong_shape(const Port& port, const Shape& given) {
  return wants(port) + ", but got shape " + shape_text(given, true) + ".";
}

void check_dtype(const Port& port, const Array& values) {
  if (element_count(values.shape) > 0 && !convertible(values.dtype, port.dtype())) {
    throw Complaint{wants(port) + ", but got " + contents(values.dtype) + "."};
  }
}

// `rows.shape()` has -1 both for uneven rows and for no rows, and only the latter fit any size.
void check_dims(const Port& port, const Rows& rows, Feeds& feeds) {
  if (!port.shape) return;
  const Shape& wanted = *port.shape;
  const Shape given = rows.shape();
  for (size_t axis = 0; axis < wanted.size(); ++axis) {
    if (wanted[axis] < 0 || wanted[axis] == given[axis]) continue;
    if (given[axis] < 0 && rows.splits[axis - 1].size() == 1) continue;
    // A model that was traced with a batch of one often takes any batch, and Python lets it try.
    if (axis != 0 || wanted[0] != 1) throw Complaint{wrong_shape(port, given)};
    feeds.suspicion = port.label + " " + wrong_shape(port, given);
  }
}

// The tensor is the next to be added to `feeds`.
Tensor values_tensor(const Port& port, const Array& values, const Rows& rows, Feeds& feeds) {
  if (port.borrows && values.dtype == info(port.dtype()).storage) {
    auto borrowed = Tensor::borrow(port.dtype(), rows.inner, values.elements->address());
    if (borrowed) {
      feeds.borrowed.push_back(feeds.tensors.size());
      return std::move(*borrowed);
    }
  }
  try {
    return to_tensor(values, port.dtype(), rows.inner);
  } catch (const Misfit& misfit) {
    throw Complaint{"wants " + std::string(info(port.dtype()).name) + ", but the value " +
                    misfit.value + rows.position(misfit.index) + " " + misfit.reason + "."};
  }
}

void add_integers(const Endpoint& to, const std::vector<int64_t>& values, const Shape& shape,
                  Feeds& feeds) {
  Tensor tensor = Tensor::allocate(to.dtype, shape);
  if (to.dtype == DType::kInt64) {
    std::ranges::copy(values, static_cast<int64_t*>(tensor.data()));
  } else if (to.dtype == DType::kInt32 &&
             (values.empty() || std::ranges::max(values) <= INT32_MAX)) {
    std::ranges::copy(values, static_cast<int32_t*>(tensor.data()));
  } else {
    throw Complaint{"has more values than its " + std::string(info(to.dtype).name) +
                    " indices can count. Call with a smaller batch."};
  }
  feeds.add(to.tensor, std::move(tensor));
}

void add_rows(const Port& port, const Argument& argument, Feeds& feeds) {
  const Array& values = argument.parts[0];
  Rows rows = Rows::read(argument.parts);
  check_dtype(port, values);
  const size_t levels = port.parts.size() - 1;
  const size_t rank = port.shape ? port.shape->size() : levels > 0 ? levels + 1 : 0;
  // An empty list does not show how deep it is.
  while (values.dtype == DType::kUnknown && rows.rank() < rank) {
    rows.inner.push_back(port.shape ? std::max<int64_t>((*port.shape)[rows.rank()], 0) : 0);
  }
  if (port.shape ? rows.rank() != rank : rows.rank() < rank) {
    throw Complaint{wrong_shape(port, rows.shape())};
  }
  rows.regroup(levels, port.shape);
  check_dims(port, rows, feeds);
  feeds.add(port.parts[0].tensor, values_tensor(port, values, rows, feeds));
  for (size_t level = 0; level < levels; ++level) {
    const auto& splits = rows.splits[level];
    add_integers(port.parts[level + 1], splits, {std::ssize(splits)}, feeds);
  }
}

void add_sparse(const Port& port, const Argument& argument, Feeds& feeds) {
  const Array& values = argument.parts[1];
  check_dtype(port, values);
  const Shape shape = read_integers(argument.parts[2], "sparse dimensions");
  if (argument.parts[2].shape.size() != 1 || element_count(shape) < 0) {
    throw Complaint{"has the invalid dense shape " + shape_text(shape) +
                    ": it must be a vector of sizes that are not negative, and whose product fits "
                    "int64."};
  }
  if (port.shape && port.shape->size() != shape.size()) throw Complaint{wrong_shape(port, shape)};
  check_dims(port, {{}, shape}, feeds);
  if (values.shape.size() != 1) {
    throw Complaint{"has sparse values of shape " + shape_text(values.shape) +
                    ": they must be a vector."};
  }
  const Shape wanted{values.shape[0], std::ssize(shape)};
  const auto indices = read_integers(argument.parts[0], "sparse indices");
  if (argument.parts[0].shape != wanted && !(indices.empty() && wanted[0] == 0)) {
    throw Complaint{"has sparse indices of shape " + shape_text(argument.parts[0].shape) +
                    ", but its values and dense shape call for " + shape_text(wanted) + "."};
  }
  for (size_t i = 0; i < indices.size(); ++i) {
    const size_t axis = i % shape.size();
    if (indices[i] >= 0 && indices[i] < shape[axis]) continue;
    throw Complaint{"has the sparse index " +
                    shape_text(std::span(indices).subspan(i - axis, shape.size())) +
                    ", which lies outside its dense shape " + shape_text(shape) + "."};
  }
  add_integers(port.parts[0], indices, wanted, feeds);
  feeds.add(port.parts[1].tensor, values_tensor(port, values, {{}, values.shape}, feeds));
  add_integers(port.parts[2], shape, {std::ssize(shape)}, feeds);
}

void add_argument(std::span<const Port> inputs, const Port& port, const Argument& argument,
                  Feeds& feeds) {
  if (argument.form == Form::kAbsent) {
    if (port.optional) return;
    throw Complaint{"is missing. The inputs are: " + input_names(inputs) + "."};
  }
  for (const Array& part : argument.parts) {
    if (element_count(part.shape) < 0) {
      throw Complaint{"has the invalid shape " + shape_text(part.shape) + "."};
    }
  }
  if (argument.form == Form::kInvalid) {
    throw Complaint{"has " + argument.flaw + Rows::read(argument.parts).position(argument.flaw_at) +
                    ". It " + wants(port) + "."};
  }
  if (info(port.dtype()).family == Family::kOpaque) {
    throw Complaint{wants(port) +
                    ", which cannot be fed. Export a signature that takes numbers, "
                    "booleans or strings."};
  }
  const bool sparse = argument.form == Form::kSparse;
  if (sparse != (port.kind == Kind::kSparse)) {
    throw Complaint{wants(port) + (sparse ? ", but got a sparse tensor."
                                          : ", but got a dense or ragged value. Give its indices, "
                                            "values and dense shape as one sparse tensor.")};
  }
  (sparse ? add_sparse : add_rows)(port, argument, feeds);
}

size_t text_bytes(const Tensor& tensor, size_t count) {
  const Strings strings(tensor);
  size_t bytes = 0;
  for (size_t i = 0; i < count; ++i) bytes += strings[i].size();
  return bytes;
}

uint64_t scalar_cost(const Tensor& tensor, DType dtype) {
  constexpr int64_t kLargest = int64_t{1} << 40;  // so that sums do not overflow
  if ((dtype != DType::kInt32 && dtype != DType::kInt64) || tensor.rank() != 0) return 0;
  const int64_t value = dtype == DType::kInt32 ? *static_cast<const int32_t*>(tensor.data())
                                               : *static_cast<const int64_t*>(tensor.data());
  return static_cast<uint64_t>(std::clamp<int64_t>(value, 0, kLargest));
}

}  // namespace

void Feeds::add(TF_Output input, Tensor tensor) {
  const size_t count = tensor.count();
  const DType dtype = tensor.dtype();
  const size_t text = dtype == DType::kString ? text_bytes(tensor, count) : 0;
  elements += count;
  bytes += count * info(dtype).size + text;
  cost += count + text + scalar_cost(tensor, dtype);
  inputs.push_back(input);
  tensors.push_back(std::move(tensor));
}

void Feeds::add_call(const Feeds& call) {
  elements += call.elements;
  bytes += call.bytes;
  cost += call.cost;
  calls.push_back(&call);
}

void Feeds::own() {
  for (const size_t at : borrowed) tensors[at] = tensors[at].copy();
  borrowed.clear();
}

Feeds make_feeds(std::span<const Port> inputs, std::span<const Argument> arguments,
                 std::span<const int> places) {
  const Argument absent;
  Feeds feeds;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const size_t place = places.empty() ? i : static_cast<size_t>(places[i]);
    try {
      add_argument(inputs, inputs[i], place < arguments.size() ? arguments[place] : absent, feeds);
    } catch (const Complaint& complaint) {
      throw Error(Code::kInvalidArgument, inputs[i].label + " " + complaint.text);
    }
  }
  return feeds;
}

std::string input_names(std::span<const Port> inputs) {
  std::string names;
  for (const Port& port : inputs) {
    names += (names.empty() ? "" : ", ") + port.name + (port.optional ? " (optional)" : "");
  }
  return names;
}

}  // namespace gateway
