#include "core/engine/part.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <future>
#include <limits>

namespace gateway {
namespace {

int element_type(DType dtype) {
  constexpr int kBoolean = 1, kF32 = 4, kI32 = 9, kI64 = 10;  // as in ov_element_type_e
  if (dtype == DType::kInt32 || dtype == DType::kInt64) return dtype == DType::kInt32 ? kI32 : kI64;
  return dtype == DType::kFloat32 ? kF32 : kBoolean;
}

std::vector<std::string> port_names(const std::string& stem, size_t count) {
  std::vector<std::string> names;
  for (size_t i = 0; i < count; ++i) names.push_back(stem + std::to_string(i) + ":0");
  return names;
}

// OpenVINO reads a GraphDef only from a file. One in memory needs no disk, and cannot be left
// behind.
ScopedOv<ov_model> read_model(const std::string& graph) {
  const auto close = [](FILE* opened) { std::fclose(opened); };
  const std::unique_ptr<FILE, decltype(close)> file(fdopen(memfd_create("part", MFD_CLOEXEC), "w"));
  if (!file || std::fwrite(graph.data(), 1, graph.size(), file.get()) < graph.size() ||
      std::fflush(file.get()) != 0) {
    throw Error(Code::kResourceExhausted, std::strerror(errno));
  }
  const std::string path = "/proc/self/fd/" + std::to_string(fileno(file.get()));
  return make_ov<ov_model>(ov.core_read_model, ov.core, path.c_str(), nullptr);
}

// Compiling needs a deep stack and changes the floating-point modes, so it gets its own thread.
ScopedOv<ov_compiled_model> compile(const PartPlan& plan) {
  const auto work = [&] {
    const EngineVisit visit;
    visit.require();
    std::vector<ov_property> properties;
    for (const auto& [key, value] : plan.properties) {
      properties.push_back({key.c_str(), value.c_str()});
    }
    return make_ov<ov_compiled_model>(ov.core_compile_model_props, ov.core,
                                      read_model(plan.graph).get(), "CPU", properties.size(),
                                      properties.data());
  };
  auto compiled = std::async(std::launch::async, work);
  // The first time, OpenVINO makes static objects throughout.
  static std::atomic<bool> is_first{true};
  const auto pause = std::chrono::milliseconds(is_first.exchange(false) ? 1 : 1000);
  for (bool is_done = false; !is_done; EngineVisit::precede_exit_handlers()) {
    is_done = compiled.wait_for(pause) == std::future_status::ready;
  }
  return compiled.get();
}

std::span<const float> floats_of(const Tensor& tensor) {
  return {static_cast<const float*>(tensor.data()), tensor.count()};
}

// Says whether no float exceeds the limit in magnitude, as NaN does. It compares their bits as
// integers, which the compiler can do several at a time.
bool is_within(const Tensor& tensor, float limit) {
  if (tensor.dtype() != DType::kFloat32) return true;
  const auto most = std::bit_cast<int32_t>(limit);
  int32_t over = 0;
  for (const float value : floats_of(tensor)) {
    over |= most - (std::bit_cast<int32_t>(value) & std::numeric_limits<int32_t>::max());
  }
  return over >= 0;
}

Shape shape_of(const ov_tensor* tensor) {
  ov_shape found{};
  ov.check(ov.tensor_get_shape(tensor, &found));
  const std::unique_ptr<ov_shape, int (*)(ov_shape*)> freed(&found, ov.shape_free);
  return {found.dims, found.dims + found.rank};
}

// The engine's tensor is overwritten by its next run, so an output is a copy.
Tensor copy_of(const ov_tensor* tensor, DType dtype) {
  int type = 0;
  void* data = nullptr;
  ov.check(ov.tensor_get_element_type(tensor, &type));
  ov.check(ov.tensor_data(tensor, &data));
  Tensor copy = Tensor::allocate(dtype, shape_of(tensor));
  if (type != element_type(dtype) || copy.count() == 0) {
    throw Error(Code::kInternal, "An output is empty, or of another type.");
  }
  std::memcpy(copy.data(), data, copy.count() * info(dtype).size);
  return copy;
}

// Floats may differ by rounding, as a fraction of the largest.
bool is_alike(const Tensor& one, const Tensor& other) {
  constexpr float kTolerance = 1e-4F;
  if (one.rank() != other.rank()) return false;
  for (int axis = 0; axis < one.rank(); ++axis) {
    if (one.dim(axis) != other.dim(axis)) return false;
  }
  if (one.dtype() != DType::kFloat32) {
    return std::memcmp(one.data(), other.data(), one.count() * info(one.dtype()).size) == 0;
  }
  float largest = 0;
  for (const float value : floats_of(one)) largest = std::max(largest, std::abs(value));
  return std::ranges::equal(floats_of(one), floats_of(other), [&](float a, float b) {
    return std::abs(a - b) <= kTolerance * largest;
  });
}

}  // namespace

Part::Part(const PartPlan& plan)
    : inputs_(plan.inputs),
      outputs_(plan.outputs),
      input_names_(port_names("input_", inputs_.size())),
      output_names_(port_names("output_", outputs_.size())),
      compiled_(compile(plan)) {
  for (const PartPlan& fixed : plan.fixed) {
    try {
      fixed_.push_back(std::make_unique<Part>(fixed));
    } catch (const Error&) {
      // The open shapes serve for these too.
    }
  }
}

bool Part::fits(std::span<const Tensor> inputs) const {
  std::vector<std::pair<int64_t, int64_t>> sizes;  // what each negative number has stood for
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Shape& shape = inputs_[i].shape;
    if (inputs[i].dtype() != inputs_[i].dtype || inputs[i].rank() != std::ssize(shape))
      return false;
    for (int axis = 0; axis < std::ssize(shape); ++axis) {
      const int64_t size = inputs[i].dim(axis);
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

bool Part::accepts(std::span<const Tensor> inputs) const {
  return fits(inputs) && std::ranges::equal(inputs, inputs_, is_within, {}, &PartInput::limit);
}

ScopedOv<ov_infer_request> Part::borrow_request() const {
  if (const std::lock_guard lock(mutex_); !idle_.empty()) {
    auto request = std::move(idle_.back());
    idle_.pop_back();
    return request;
  }
  return make_ov<ov_infer_request>(ov.compiled_model_create_infer_request, compiled_.get());
}

void Part::return_request(ScopedOv<ov_infer_request> request) const {
  const std::lock_guard lock(mutex_);
  idle_.push_back(std::move(request));
}

std::vector<Tensor> Part::infer(std::span<const Tensor> inputs) const {
  auto request = borrow_request();
  for (size_t i = 0; i < inputs.size(); ++i) {
    Shape dims(inputs_[i].shape.size());
    for (size_t axis = 0; axis < dims.size(); ++axis) {
      dims[axis] = inputs[i].dim(static_cast<int>(axis));
    }
    const auto view =
        make_ov<ov_tensor>(ov.tensor_create_from_host_ptr, element_type(inputs_[i].dtype),
                           ov_shape{std::ssize(dims), dims.data()}, inputs[i].data());
    ov.check(ov.infer_request_set_tensor(request.get(), input_names_[i].c_str(), view.get()));
  }
  ov.check(ov.infer_request_infer(request.get()));
  std::vector<Tensor> outputs;
  for (size_t i = 0; i < outputs_.size(); ++i) {
    const auto output =
        make_ov<ov_tensor>(ov.infer_request_get_tensor, request.get(), output_names_[i].c_str());
    outputs.push_back(copy_of(output.get(), outputs_[i]));
  }
  std::call_once(first_run_, EngineVisit::precede_exit_handlers);
  return_request(std::move(request));
  return outputs;
}

// OpenVINO compiles fixed shapes in another way, so their first call is also made with the open
// ones. A check of that call then covers both.
std::vector<Tensor> Part::infer_quickest(std::span<const Tensor> inputs) const {
  for (const auto& fixed : fixed_) {
    if (fixed->trust_ == Trust::kDiffers || !fixed->fits(inputs)) continue;
    auto outputs = fixed->infer(inputs);
    if (fixed->trust_ == Trust::kAgrees) return outputs;
    auto open = infer(inputs);
    const bool agrees = std::ranges::equal(open, outputs, is_alike);
    fixed->trust_ = agrees ? Trust::kAgrees : Trust::kDiffers;
    return std::move(agrees ? outputs : open);
  }
  return infer(inputs);
}

std::optional<std::vector<Tensor>> Part::run(std::span<const Tensor> inputs) const {
  const auto is_finite = [](const Tensor& tensor) {
    return is_within(tensor, std::numeric_limits<float>::max());
  };
  const EngineVisit visit;
  // The process is ending. TensorFlow's nodes would compile their kernels now, with static objects
  // that are being destroyed, and a failure would be logged.
  while (!visit) pause();
  try {
    if (accepts(inputs)) {
      auto outputs = infer_quickest(inputs);
      if (std::ranges::all_of(outputs, is_finite)) {
        answered_.add(1);
        return outputs;
      }
    }
  } catch (const Error&) {
    // TensorFlow now answers, or fails in its own words.
  }
  declined_.add(1);
  return std::nullopt;
}

}  // namespace gateway
