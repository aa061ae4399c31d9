#include "core/session/cancellation.h"

#include <future>

#include "core/util/threads.h"

namespace gateway {
namespace {

constexpr int kBool = static_cast<int>(DType::kBool);
constexpr std::string_view kOnCaller =  // RunOptions with inter_op_thread_pool: -1
    "\x18\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01";
constexpr size_t kQueuesAtOnce = 4;  // since each addition has TensorFlow go over the whole graph

Tensor flag(bool value) {
  Tensor tensor = Tensor::allocate(DType::kBool, {});
  *static_cast<bool*>(tensor.data()) = value;
  return tensor;
}

void holds_flags(TF_OperationDescription* node) {
  tf.SetAttrTypeList(node, "component_types", &kBool, 1);
}

}  // namespace

void CancellationHook::add_common_nodes() {
  const auto placeholder = [&](DType dtype) {
    return session_.add(
        "Placeholder", [&](auto* node) { tf.SetAttrType(node, "dtype", static_cast<int>(dtype)); });
  };
  // The C API cannot feed a handle that it has fetched, so that goes as a serialized tensor.
  name_ = {placeholder(DType::kString), 0};
  queue_.oper = session_.add("ParseTensor", [&](auto* node) {
    tf.AddInput(node, name_);
    tf.SetAttrType(node, "out_type", static_cast<int>(DType::kResource));
  });
  word_ = {placeholder(DType::kBool), 0};
  size_ = {session_.add("QueueSizeV2", [&](auto* node) { tf.AddInput(node, queue_); }), 0};
  received_.oper = session_.add("QueueDequeueV2", [&](auto* node) {
    tf.AddInput(node, queue_);
    holds_flags(node);
  });
  check_ = session_.add("Assert", [&](auto* node) {
    tf.AddInput(node, received_);
    tf.AddInputList(node, &received_, 1);
  });
  send_ = session_.add("QueueEnqueueV2", [&](auto* node) {
    tf.AddInput(node, queue_);
    tf.AddInputList(node, &word_, 1);
  });
}

// An Assert that holds waits for the fetches, since the optimiser sees through an Identity or a
// control edge. A ControlTrigger fires even if one of them lies on a branch that was not taken.
TF_Operation* CancellationHook::add_ending(const Route& route, std::span<const TF_Output> fetches) {
  std::vector<TF_Operation*> last = route.targets;
  if (!fetches.empty()) {
    last.push_back(session_.add("Assert", [&](auto* node) {
      tf.AddInput(node, word_);
      tf.AddInputList(node, fetches.data(), static_cast<int>(fetches.size()));
    }));
  }
  TF_Operation* ended = session_.add("ControlTrigger", [&](auto* node) {
    for (TF_Operation* before : last) tf.AddControlInput(node, before);
  });
  return session_.add("QueueEnqueueV2", [&](auto* node) {
    tf.AddInput(node, queue_);
    tf.AddInputList(node, &word_, 1);
    tf.AddControlInput(node, ended);
  });
}

Tensor CancellationHook::take_queue() {
  std::unique_lock lock(mutex_);
  if (idle_.empty()) {
    std::vector<TF_Output> queues;
    while (queues.size() < kQueuesAtOnce) {
      const TF_Output queue{session_.add("FIFOQueueV2", holds_flags), 0};
      queues.push_back(
          {session_.add("SerializeTensor", [&](auto* node) { tf.AddInput(node, queue); }), 0});
    }
    lock.unlock();
    auto handles = session_.run(kOnCaller, {}, queues, {});
    lock.lock();
    std::ranges::move(handles, std::back_inserter(idle_));
  }
  Tensor queue = std::move(idle_.back());
  idle_.pop_back();
  return queue;
}

std::vector<Tensor> CancellationHook::run_on(const Tensor& queue, bool word,
                                             std::span<const TF_Output> fetches,
                                             std::span<TF_Operation* const> targets) const {
  const Tensor sent = flag(word);
  const Session::Feed extra[] = {{name_, queue.get()}, {word_, sent.get()}};
  return session_.run(kOnCaller, {}, fetches, targets, nullptr, extra);
}

void CancellationHook::empty(const Tensor& queue) const {
  const auto size = run_on(queue, false, {&size_, 1}, {});
  for (int32_t left = *static_cast<const int32_t*>(size[0].data()); left > 0; --left) {
    run_on(queue, false, {&received_, 1}, {});
  }
}

TF_Operation* CancellationHook::arm(const Route& route, const std::vector<TF_Output>& fetches) {
  decltype(endings_)::key_type followed;
  for (const TF_Output& fetch : fetches) followed.emplace(fetch.oper, fetch.index);
  for (TF_Operation* target : route.targets) followed.emplace(target, -1);
  const std::lock_guard lock(mutex_);
  if (send_ == nullptr) add_common_nodes();
  TF_Operation*& ending = endings_[std::move(followed)];
  if (ending == nullptr) ending = add_ending(route, fetches);
  return ending;
}

std::vector<Tensor> CancellationHook::run(std::string_view options, const Feeds& feeds,
                                          const Route& route, const std::vector<TF_Output>& fetches,
                                          const std::stop_token& stop, Trace* trace) {
  TF_Operation* ending = arm(route, fetches);
  std::vector<TF_Operation*> targets = route.targets;
  targets.insert(targets.end(), {check_, ending});
  Tensor queue = take_queue();
  std::future<void> cancelling;
  // A stop is requested under a lock, by a caller who must not wait.
  const auto cancel = [&]() noexcept {
    try {
      const auto task = std::make_shared<std::packaged_task<void()>>(
          [&] { run_on(queue, false, {}, {&send_, 1}); });
      auto done = task->get_future();
      start_thread("gateway-cancel", [task] { (*task)(); });
      cancelling = std::move(done);
    } catch (const std::exception&) {
      // The run goes on, as one without a loop does.
    }
  };
  std::vector<Tensor> results;
  std::optional<Error> failure;
  try {
    const std::stop_callback on_stop(stop, cancel);
    const Tensor go_on = flag(true);
    const Session::Feed extra[] = {{name_, queue.get()}, {word_, go_on.get()}};
    if (!stop.stop_requested()) {
      results = session_.run(options, feeds, fetches, targets, trace, extra);
    }
  } catch (const std::exception&) {
    failure = current_error();
  }
  if (cancelling.valid()) cancelling.wait();
  if (stop.stop_requested()) failure = Error(Code::kCancelled, "The call was given up.");
  if (failure) empty(queue);
  {
    const std::lock_guard lock(mutex_);
    idle_.push_back(std::move(queue));
  }
  if (failure) throw *failure;
  return results;
}

}  // namespace gateway
