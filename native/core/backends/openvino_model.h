// Compiles a partition's graph with OpenVINO, and runs it.
#pragma once

#include <atomic>
#include <cstdio>
#include <memory>
#include <mutex>

#include "core/backends/backend.h"
#include "core/backends/openvino.h"

namespace gateway {

// Holds what it takes to compile a partition. Its graph and weights are large, and so lie in files
// that have no name: in the temporary folder or, if that cannot be written, in memory.
struct OpenVinoSource {
  struct Close {
    void operator()(FILE* file) const { std::fclose(file); }
  };

  explicit OpenVinoSource(const PartitionPlan& plan);

  std::vector<PartitionInput> inputs;
  std::vector<DType> outputs;
  std::vector<std::pair<std::string, std::string>> properties;
  std::unique_ptr<FILE, Close> graph;
  std::unique_ptr<FILE, Close> weights;  // null if the graph has them
  double tolerance;
  std::vector<OpenVinoSource> fixed;
};

// Owns a compiled graph, its requests, and its forms for fixed shapes.
class OpenVinoModel : public Backend {
 public:
  // `streams` replaces the source's own number of them.
  OpenVinoModel(const OpenVinoSource& source, int streams);

  std::vector<Tensor> infer(std::span<const Tensor> inputs) const override;
  int streams() const { return streams_; }

  // Says whether two runs of the partition have given the same outputs, but for rounding.
  bool are_alike(std::span<const Tensor> ones, std::span<const Tensor> others) const;

 private:
  enum class Trust { kUntried, kAgrees, kDiffers };

  std::vector<Tensor> run(std::span<const Tensor> inputs) const;
  void execute(ov_infer_request* request) const;
  bool gives_row_by_row(std::span<const Tensor> inputs, std::span<const Tensor> outputs) const;
  ScopedOv<ov_infer_request> borrow_request() const;
  void return_request(ScopedOv<ov_infer_request> request) const;

  const std::vector<PartitionInput> inputs_;
  const std::vector<DType> outputs_;
  const std::vector<std::string> input_names_;
  const std::vector<std::string> output_names_;
  const int streams_;
  const double tolerance_;
  const ScopedOv<ov_compiled_model> compiled_;
  std::vector<std::unique_ptr<const OpenVinoModel>> fixed_;
  mutable std::atomic<Trust> trust_{Trust::kUntried};  // if it is one of another's `fixed_`
  mutable std::atomic<bool> was_long_{false};          // the last run

  mutable std::mutex mutex_;  // guards the requests that no thread is using
  mutable std::vector<ScopedOv<ov_infer_request>> idle_;
};

}  // namespace gateway
