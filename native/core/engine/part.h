// A part is a piece of a graph that OpenVINO runs in TensorFlow's place.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/engine/openvino.h"
#include "core/engine/plan.h"

namespace gateway {

// Says which tensors the engine may be given for one input of a part.
struct PartInput {
  DType dtype;
  // A negative number stands for any size but zero. Wherever it recurs among the inputs of a part,
  // it stands for the same size.
  Shape shape;
  float limit;  // of the magnitude of a float
};

// Describes a part. Its graph has placeholders "input_0", ... and ends in nodes "output_0", ...
struct PartPlan {
  std::string graph;  // a serialized GraphDef
  std::vector<PartInput> inputs;
  std::vector<DType> outputs;
  NamePairs properties;         // OpenVINO's
  std::vector<PartPlan> fixed;  // the same part for some shapes alone, at which it is quicker
};

// Owns one compiled part. Any number of threads may run it at once.
class Part {
 public:
  explicit Part(const PartPlan& plan);  // OpenVINO must be open

  // Returns the outputs, or nothing if TensorFlow must run the part after all. The engine treats
  // NaN, infinity, empty tensors and wrong shapes in its own way, so it declines those in the
  // inputs, whatever fails, and any output that is not finite. Once the process's exit handlers
  // run, it never returns.
  std::optional<std::vector<Tensor>> run(std::span<const Tensor> inputs) const;

  const std::vector<DType>& outputs() const { return outputs_; }
  int64_t answered() const { return answered_.total(); }
  int64_t declined() const { return declined_.total(); }

 private:
  enum class Trust { kUntried, kAgrees, kDiffers };

  bool fits(std::span<const Tensor> inputs) const;
  bool accepts(std::span<const Tensor> inputs) const;
  std::vector<Tensor> infer(std::span<const Tensor> inputs) const;
  std::vector<Tensor> infer_quickest(std::span<const Tensor> inputs) const;
  ScopedOv<ov_infer_request> borrow_request() const;
  void return_request(ScopedOv<ov_infer_request> request) const;

  const std::vector<PartInput> inputs_;
  const std::vector<DType> outputs_;
  const std::vector<std::string> input_names_;
  const std::vector<std::string> output_names_;
  const ScopedOv<ov_compiled_model> compiled_;
  std::vector<std::unique_ptr<const Part>> fixed_;
  mutable std::atomic<Trust> trust_{Trust::kUntried};  // if it is one of another part's `fixed_`

  mutable std::mutex mutex_;  // guards the requests that no thread is using
  mutable std::vector<ScopedOv<ov_infer_request>> idle_;
  mutable std::once_flag first_run_;
  mutable Counter answered_;
  mutable Counter declined_;
};

using Parts = std::vector<std::shared_ptr<const Part>>;

}  // namespace gateway
