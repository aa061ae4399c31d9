#include "core/backends/openvino_backend.h"

#include <algorithm>
#include <future>
#include <thread>

#include "core/backends/openvino_model.h"
#include "core/backends/openvino_streams.h"
#include "core/backends/running.h"
#include "core/tf/float_mode.h"
#include "core/util/heap.h"
#include "core/util/immortal.h"
#include "core/util/threads.h"

namespace gateway {
namespace {

// After a change of streams, the next one waits this many times as long as it took.
constexpr int kRest = 10;

// Each change of streams needs memory for a second copy of the weights, so they take turns.
Immortal<std::mutex> changing;

int number(const PartitionPlan& plan, std::string_view property) {
  for (const auto& [key, value] : plan.properties) {
    if (key == property) return std::stoi(value);
  }
  throw Error(Code::kInternal, "The plan has no " + std::string(property) + ".");
}

std::vector<Tensor> copies(std::span<const Tensor> tensors) {
  std::vector<Tensor> made;
  std::ranges::transform(tensors, std::back_inserter(made), &Tensor::copy);
  return made;
}

// Runs a partition on as many streams as its traffic needs. The number is fixed when OpenVINO
// compiles a model, and two models cannot share their packed weights. So this holds one model, and
// replaces it in the background.
class Adaptive : public Backend {
 public:
  Adaptive(const PartitionPlan& plan, int streams, int threads)
      : source_(plan),
        model_(std::make_shared<OpenVinoModel>(source_, streams)),
        chooser_(streams, threads) {}

  ~Adaptive() override {
    if (change_.valid()) change_.wait();
  }

  std::vector<Tensor> infer(std::span<const Tensor> inputs) const override;

 private:
  // Holds a call that the old model has answered, with which the new one is warmed and checked.
  struct Sample {
    std::vector<Tensor> inputs, outputs;
  };

  std::shared_ptr<const OpenVinoModel> model() const;
  void begin_change(int streams, Sample sample) const;
  void change(int streams, Sample sample) const;

  const OpenVinoSource source_;

  mutable std::mutex mutex_;  // guards what follows
  mutable std::shared_ptr<const OpenVinoModel> model_;
  mutable StreamChooser chooser_;
  mutable Clock::time_point next_change_{};  // never, during a change and after one that has failed
  mutable std::future<void> change_;
};

std::shared_ptr<const OpenVinoModel> Adaptive::model() const {
  const std::lock_guard lock(mutex_);
  return model_;
}

std::vector<Tensor> Adaptive::infer(std::span<const Tensor> inputs) const {
  const Running call;
  const auto start = Clock::now();
  auto outputs = model()->infer(inputs);
  const auto end = Clock::now();
  const std::lock_guard lock(mutex_);
  const int streams = chooser_.record(model_->streams(), call.others(), end - start);
  if (streams != model_->streams() && end >= next_change_) {
    begin_change(streams, {copies(inputs), copies(outputs)});
  }
  return outputs;
}

void Adaptive::begin_change(int streams, Sample sample) const {
  const auto own = std::make_shared<Sample>(std::move(sample));
  change_ =
      start_task("gateway-streams", [this, streams, own] { change(streams, std::move(*own)); });
  if (change_.valid()) next_change_ = kNever;  // or else a later call tries again
}

// If this throws or the answers differ, the old model stays for good.
void Adaptive::change(int streams, Sample sample) const {
  const std::lock_guard turn(changing.value);
  const auto start = Clock::now();
  std::shared_ptr<const OpenVinoModel> other = std::make_shared<OpenVinoModel>(source_, streams);
  {
    const Visit visit;
    const TensorFlowFloatMode mode;
    if (!other->are_alike(other->infer(sample.inputs), sample.outputs)) return;
  }
  {
    const std::lock_guard lock(mutex_);
    std::swap(model_, other);
    next_change_ = Clock::now() + kRest * (Clock::now() - start);
  }
  // No caller is to spend its time freeing the old model.
  while (other.use_count() > 1) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  other.reset();
  trim_heap();
}

}  // namespace

std::unique_ptr<const Backend> compile_for_openvino(const PartitionPlan& plan) {
  const int streams = number(plan, "NUM_STREAMS"), threads = number(plan, "INFERENCE_NUM_THREADS");
  if (streams < threads) return std::make_unique<Adaptive>(plan, streams, threads);
  return std::make_unique<OpenVinoModel>(OpenVinoSource(plan), streams);
}

}  // namespace gateway
