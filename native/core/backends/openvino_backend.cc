#include "core/backends/openvino_backend.h"

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstring>
#include <future>
#include <mutex>

#include "core/backends/openvino.h"
#include "core/values/compare.h"
#include "core/values/slices.h"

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
ScopedOv<ov_compiled_model> compile(const PartitionPlan& plan) {
  const auto work = [&] {
    const Visit visit;
    std::vector<ov_property> properties;
    for (const auto& [key, value] : plan.properties) {
      properties.push_back({key.c_str(), value.c_str()});
    }
    return make_ov<ov_compiled_model>(ov.core_compile_model_props, ov.core,
                                      read_model(plan.graph).get(), "CPU", properties.size(),
                                      properties.data());
  };
  return std::async(std::launch::async, work).get();
}

Shape shape_of(const ov_tensor* tensor) {
  ov_shape found{};
  ov.check(ov.tensor_get_shape(tensor, &found));
  const std::unique_ptr<ov_shape, int (*)(ov_shape*)> freed(&found, ov.shape_free);
  return {found.dims, found.dims + found.rank};
}

// The backend's tensor is overwritten by its next run, so an output is a copy.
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

bool is_alike(const Tensor& one, const Tensor& other) { return is_close(one, other, 0); }

Tensor row_of(const Tensor& tensor, int64_t row) {
  const Slice slice{{Kind::kDense, {&tensor, 1}}, row, row + 1};
  return std::move(join({&slice, 1})[0]);
}

// Owns a compiled graph, its requests, and its forms for fixed shapes.
class Compiled : public Backend {
 public:
  explicit Compiled(const PartitionPlan& plan);
  std::vector<Tensor> infer(std::span<const Tensor> inputs) const override;

 private:
  enum class Trust { kUntried, kAgrees, kDiffers };

  std::vector<Tensor> run(std::span<const Tensor> inputs) const;
  bool gives_row_by_row(std::span<const Tensor> inputs, std::span<const Tensor> outputs) const;
  ScopedOv<ov_infer_request> borrow_request() const;
  void return_request(ScopedOv<ov_infer_request> request) const;

  const std::vector<PartitionInput> inputs_;
  const std::vector<DType> outputs_;
  const std::vector<std::string> input_names_;
  const std::vector<std::string> output_names_;
  const ScopedOv<ov_compiled_model> compiled_;
  std::vector<std::unique_ptr<const Compiled>> fixed_;
  mutable std::atomic<Trust> trust_{Trust::kUntried};  // if it is one of another's `fixed_`

  mutable std::mutex mutex_;  // guards the requests that no thread is using
  mutable std::vector<ScopedOv<ov_infer_request>> idle_;
};

Compiled::Compiled(const PartitionPlan& plan)
    : inputs_(plan.inputs),
      outputs_(plan.outputs),
      input_names_(port_names("input_", inputs_.size())),
      output_names_(port_names("output_", outputs_.size())),
      compiled_(compile(plan)) {
  for (const PartitionPlan& fixed : plan.fixed) {
    try {
      fixed_.push_back(std::make_unique<Compiled>(fixed));
    } catch (const Error&) {
      // The open shapes serve for these too.
    }
  }
}

ScopedOv<ov_infer_request> Compiled::borrow_request() const {
  if (const std::lock_guard lock(mutex_); !idle_.empty()) {
    auto request = std::move(idle_.back());
    idle_.pop_back();
    return request;
  }
  return make_ov<ov_infer_request>(ov.compiled_model_create_infer_request, compiled_.get());
}

void Compiled::return_request(ScopedOv<ov_infer_request> request) const {
  const std::lock_guard lock(mutex_);
  idle_.push_back(std::move(request));
}

std::vector<Tensor> Compiled::run(std::span<const Tensor> inputs) const {
  auto request = borrow_request();
  for (size_t i = 0; i < inputs.size(); ++i) {
    Shape dims = inputs[i].shape();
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
  return_request(std::move(request));
  return outputs;
}

// Says whether each row of the inputs, taken alone, gives that row of the outputs. A whole batch
// would leave this graph holding memory for a size that it may never see again.
bool Compiled::gives_row_by_row(std::span<const Tensor> inputs,
                                std::span<const Tensor> outputs) const {
  const int64_t rows = inputs[0].rank() > 0 ? inputs[0].dim(0) : 0;
  const auto has_rows = [&](const Tensor& tensor) {
    return tensor.rank() > 0 && tensor.dim(0) == rows;
  };
  if (!std::ranges::all_of(inputs, has_rows) || !std::ranges::all_of(outputs, has_rows))
    return false;
  try {
    for (int64_t row = 0; row < rows; ++row) {
      const auto cut = [&](const Tensor& tensor) { return row_of(tensor, row); };
      std::vector<Tensor> given;
      std::ranges::transform(inputs, std::back_inserter(given), cut);
      if (!fit(given, inputs_) || !std::ranges::equal(run(given), outputs, is_alike, {}, cut))
        return false;
    }
  } catch (const Error&) {
    return false;
  }
  return true;
}

// OpenVINO compiles fixed shapes in another way, so their first call is also made with the open
// ones. A check of that call then covers both.
std::vector<Tensor> Compiled::infer(std::span<const Tensor> inputs) const {
  for (const auto& fixed : fixed_) {
    if (fixed->trust_ == Trust::kDiffers || !fit(inputs, fixed->inputs_)) continue;
    auto outputs = fixed->run(inputs);
    if (fixed->trust_ == Trust::kAgrees) return outputs;
    if (gives_row_by_row(inputs, outputs)) {
      fixed->trust_ = Trust::kAgrees;
      return outputs;
    }
    auto open = run(inputs);
    const bool agrees = std::ranges::equal(open, outputs, is_alike);
    fixed->trust_ = agrees ? Trust::kAgrees : Trust::kDiffers;
    return std::move(agrees ? outputs : open);
  }
  return run(inputs);
}

}  // namespace

std::unique_ptr<const Backend> compile_for_openvino(const PartitionPlan& plan) {
  return std::make_unique<Compiled>(plan);
}

}  // namespace gateway
