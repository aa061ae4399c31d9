#include "core/backends/openvino_model.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <map>

#include <algorithm>
#include <cstring>
#include <future>

#include "core/tf/float_mode.h"
#include "core/util/clock.h"
#include "core/values/compare.h"

namespace gateway {
namespace {

using File = std::unique_ptr<FILE, OpenVinoSource::Close>;

// Handing a run to another thread and back costs under a tenth of this.
constexpr auto kLongRun = std::chrono::microseconds(300);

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

// Takes over the descriptor. Returns null, with errno set, if the file cannot be opened or filled.
File filled(int descriptor, const std::string& content) {
  File file(descriptor < 0 ? nullptr : fdopen(descriptor, "w"));
  const bool is_whole =
      file && std::fwrite(content.data(), 1, content.size(), file.get()) == content.size() &&
      std::fflush(file.get()) == 0;
  return is_whole ? std::move(file) : nullptr;
}

// OpenVINO reads a graph only from a file. One without a name cannot be left behind.
File file_of(const std::string& graph) {
  File file = filled(open(ov.temporary, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600), graph);
  if (!file) file = filled(memfd_create("partition", MFD_CLOEXEC), graph);
  if (!file) throw Error(Code::kResourceExhausted, std::strerror(errno));
  return file;
}

std::string path_of(const File& file) {
  return file ? "/proc/self/fd/" + std::to_string(fileno(file.get())) : "";
}

// Each stream has its own cache of kernels, so the capacity is divided among the streams, but not
// below LEAST_CACHE_CAPACITY. That key is not OpenVINO's: gateway/_tf/kernel_caches.py adds it.
std::map<std::string, std::string> properties_for(const OpenVinoSource& source, int streams) {
  std::map<std::string, std::string> chosen(source.properties.begin(), source.properties.end());
  chosen["NUM_STREAMS"] = std::to_string(streams);
  if (const auto least = chosen.extract("LEAST_CACHE_CAPACITY")) {
    std::string& capacity = chosen.at("CPU_RUNTIME_CACHE_CAPACITY");
    capacity = std::to_string(std::max(std::stoi(capacity) / streams, std::stoi(least.mapped())));
  }
  return chosen;
}

// Compiling needs a deep stack and changes the floating-point modes, so it gets its own thread.
ScopedOv<ov_compiled_model> compile(const OpenVinoSource& source, int streams) {
  const auto work = [&] {
    const Visit visit;
    const TensorFlowFloatMode mode;  // the threads of the streams inherit it
    const auto chosen = properties_for(source, streams);
    std::vector<ov_property> properties;
    for (const auto& [key, value] : chosen) properties.push_back({key.c_str(), value.c_str()});
    const auto model = make_ov<ov_model>(ov.core_read_model, ov.core, path_of(source.graph).c_str(),
                                         path_of(source.weights).c_str());
    return make_ov<ov_compiled_model>(ov.core_compile_model_props, ov.core, model.get(), "CPU",
                                      properties.size(), properties.data());
  };
  return std::async(std::launch::async, work).get();
}

Shape shape_of(const ov_tensor* tensor) {
  constexpr int kInvalidParameter = -14;  // which it says of a scalar
  ov_shape found{};
  const int status = ov.tensor_get_shape(tensor, &found);
  if (status == kInvalidParameter) return {};
  ov.check(status);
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

}  // namespace

OpenVinoSource::OpenVinoSource(const PartitionPlan& plan)
    : inputs(plan.inputs),
      outputs(plan.outputs),
      properties(plan.properties),
      graph(file_of(plan.graph)),
      weights(plan.weights.empty() ? nullptr : file_of(plan.weights)),
      tolerance(plan.tolerance),
      fixed(plan.fixed.begin(), plan.fixed.end()) {}

OpenVinoModel::OpenVinoModel(const OpenVinoSource& source, int streams)
    : inputs_(source.inputs),
      outputs_(source.outputs),
      input_names_(port_names("input_", inputs_.size())),
      output_names_(port_names("output_", outputs_.size())),
      streams_(streams),
      tolerance_(source.tolerance),
      compiled_(compile(source, streams)) {
  for (const OpenVinoSource& fixed : source.fixed) {
    try {
      fixed_.push_back(std::make_unique<OpenVinoModel>(fixed, streams));
    } catch (const Error&) {
      // The open shapes serve for these too.
    }
  }
}

bool OpenVinoModel::are_alike(std::span<const Tensor> ones, std::span<const Tensor> others) const {
  return std::ranges::equal(ones, others, [&](const Tensor& one, const Tensor& other) {
    return is_close(one, other, 0, tolerance_);
  });
}

ScopedOv<ov_infer_request> OpenVinoModel::borrow_request() const {
  if (const std::lock_guard lock(mutex_); !idle_.empty()) {
    auto request = std::move(idle_.back());
    idle_.pop_back();
    return request;
  }
  return make_ov<ov_infer_request>(ov.compiled_model_create_infer_request, compiled_.get());
}

void OpenVinoModel::return_request(ScopedOv<ov_infer_request> request) const {
  const std::lock_guard lock(mutex_);
  idle_.push_back(std::move(request));
}

// OpenVINO ties each calling thread to one stream, so two callers may wait for each other while
// another stream is idle. A run that is handed to OpenVINO's own threads takes any free stream.
void OpenVinoModel::execute(ov_infer_request* request) const {
  if (streams_ == 1) return ov.check(ov.infer_request_infer(request));
  const auto start = Clock::now();
  if (was_long_) {
    ov.check(ov.infer_request_start_async(request));
    ov.check(ov.infer_request_wait(request));
  } else {
    ov.check(ov.infer_request_infer(request));
  }
  was_long_ = Clock::now() - start >= kLongRun;
}

std::vector<Tensor> OpenVinoModel::run(std::span<const Tensor> inputs) const {
  auto request = borrow_request();
  for (size_t i = 0; i < inputs.size(); ++i) {
    Shape dims = inputs[i].shape();
    const auto view =
        make_ov<ov_tensor>(ov.tensor_create_from_host_ptr, element_type(inputs_[i].dtype),
                           ov_shape{std::ssize(dims), dims.data()}, inputs[i].data());
    ov.check(ov.infer_request_set_tensor(request.get(), input_names_[i].c_str(), view.get()));
  }
  execute(request.get());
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
bool OpenVinoModel::gives_row_by_row(std::span<const Tensor> inputs,
                                     std::span<const Tensor> outputs) const {
  const int64_t rows = inputs[0].rank() > 0 ? inputs[0].dim(0) : 0;
  const auto has_rows = [&](const Tensor& tensor) {
    return tensor.rank() > 0 && tensor.dim(0) == rows;
  };
  if (!std::ranges::all_of(inputs, has_rows) || !std::ranges::all_of(outputs, has_rows))
    return false;
  try {
    for (int64_t row = 0; row < rows; ++row) {
      const auto given = rows_of(inputs, row, row + 1);
      if (!fit(given, inputs_) || !are_alike(run(given), rows_of(outputs, row, row + 1)))
        return false;
    }
  } catch (const Error&) {
    return false;
  }
  return true;
}

// OpenVINO compiles fixed shapes in another way, so their first call is also made with the open
// ones. A check of that call then covers both.
std::vector<Tensor> OpenVinoModel::infer(std::span<const Tensor> inputs) const {
  for (const auto& fixed : fixed_) {
    if (fixed->trust_ == Trust::kDiffers || !fit(inputs, fixed->inputs_)) continue;
    auto outputs = fixed->run(inputs);
    if (fixed->trust_ == Trust::kAgrees) return outputs;
    if (gives_row_by_row(inputs, outputs)) {
      fixed->trust_ = Trust::kAgrees;
      return outputs;
    }
    auto open = run(inputs);
    const bool agrees = are_alike(open, outputs);
    fixed->trust_ = agrees ? Trust::kAgrees : Trust::kDiffers;
    return std::move(agrees ? outputs : open);
  }
  return run(inputs);
}

}  // namespace gateway
