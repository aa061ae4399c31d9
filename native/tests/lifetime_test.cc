#include <atomic>
#include <thread>

#include "core/serving/versions.h"
#include "core/tf/runtime.h"
#include "harness.h"

namespace gateway::test {

static const std::string kClosed = "The model is closed. Load it again to call it.";

static std::vector<Output> half_plus_two(RefId ref, int64_t x, const CallOptions& options = {}) {
  const Argument input = argument(Form::kRows, longs({x}));
  const auto selector = select(ref, {true, {}, {"serving_default_x"}, {}, {"PartitionedCall"}});
  Reply reply = call(ref, selector, {&input, 1}, options);
  return reply.job ? reply.job->wait() : std::move(reply.outputs);
}

static float first(const std::vector<Output>& outputs) {
  return *static_cast<const float*>(outputs[0].parts[0].data());
}

static void count_for_ever(RefId ref, const CallOptions& options) {
  const Argument n = argument(Form::kRows, array(DType::kInt64, {}, std::vector{INT64_MAX}));
  call(ref, select(ref, {true, {}, {"serving_default_n"}, {}, {"StatefulPartitionedCall_1"}}),
       {&n, 1}, options);
}

TEST(a_result_outlives_its_model) {
  const RefId ref = load(plan_for("half_plus_two"));
  const auto outputs = half_plus_two(ref, 6);
  close(ref);
  CHECK(stats().models == 0 && first(outputs) == 5);
}

TEST(a_large_buffer_serves_the_next_tensor_of_its_size_and_no_larger_one) {
  const RefId ref = load(plan_for("half_plus_two"));
  const auto filled = [](int64_t bytes) {
    const Tensor tensor = Tensor::allocate(DType::kInt8, Shape{bytes});
    std::memset(tensor.data(), 1, tensor.count());
    return reinterpret_cast<uintptr_t>(tensor.data());
  };
  const uintptr_t first = filled(5 << 20);
  uintptr_t second = 0;
  std::thread([&] { second = filled(5 << 20); }).join();
  CHECK(second == first);
  filled(9 << 20);
  close(ref);
}

TEST(a_stale_id_does_not_reach_the_model_that_took_its_place) {
  const RefId stale = load(plan_for("half_plus_two"));
  close(stale);
  const RefId fresh = load(plan_for("half_plus_two"));
  for (RefId ref : {stale, RefId{0}, ~RefId{0}}) {
    close(ref);
    CHECK(refusal([&] { half_plus_two(ref, 0); }) == kClosed);
  }
  CHECK(first(half_plus_two(fresh, 0)) == 2);
  close(fresh);
}

TEST(a_load_that_fails_at_any_step_frees_everything) {
  Plan wrong_tag = plan_for("half_plus_two"), wrong_graph = wrong_tag, wrong_signature = wrong_tag;
  wrong_tag.tags = {"train"};
  wrong_graph.graph = "not a graph";
  wrong_signature.signatures.emplace_back().outputs.emplace_back().tensors = {"absent:0"};
  for (const Plan& plan : {wrong_tag, wrong_graph, wrong_signature}) {
    CHECK(!refusal([&] { load(plan); }).empty());
  }
}

TEST(a_deadline_or_an_interruption_ends_an_endless_call) {
  const RefId ref = load(plan_for("loop"));
  CHECK(refusal([&] { count_for_ever(ref, {50}); }).starts_with("The call was stopped"));
  CHECK(refusal([&] {
          count_for_ever(
              ref, {0, Manner::kInterruptible, [looks = 0]() mutable { return ++looks > 3; }});
        }) == "The call was interrupted.");
  close(ref);
}

TEST(close_races_with_calls_new_holds_and_other_closes) {
  const RefId kept = load(plan_for("half_plus_two"));
  for (int round = 0; round < 60; ++round) {
    // Every third round closes the last reference, and so frees the session under the callers.
    const RefId ref = round % 3 == 0 ? load(plan_for("half_plus_two")) : another(kept);
    std::atomic<int> calls{0};
    std::vector<std::jthread> threads;
    for (int64_t x = 0; x < 8; x += 2) {
      threads.emplace_back([&, x] {
        CHECK(refusal([&] {
                for (;; ++calls) {
                  CHECK(first(half_plus_two(ref, x)) == static_cast<float>(x / 2 + 2));
                  release(another(ref));
                }
              }) == kClosed);
      });
    }
    while (calls < 20) std::this_thread::yield();
    threads.emplace_back([&] { close(ref); });
    close(ref);
    CHECK(refusal([&] { another(ref); }) == kClosed);
  }
  close(kept);
}

TEST(close_of_each_old_version_races_with_calls) {
  const auto versions = std::make_shared<Versions>();
  const RefId ref = ref_to_watched(versions);
  versions->swap(load(plan_for("half_plus_two")), 1, "");
  std::atomic<int> calls{0};
  const auto keep_calling = [&] {
    CHECK(refusal([&] {
            for (;; ++calls) CHECK(first(half_plus_two(ref, 6)) == 5);
          }) == kClosed);
  };
  const std::jthread one(keep_calling), two(keep_calling);
  for (int round = 0; round < 15; ++round) {
    for (const int before = calls; calls < before + 20;) std::this_thread::yield();
    retire(versions->swap(load(plan_for("half_plus_two")), 1, ""));
  }
  close(ref);
}

TEST(unavailable_windows_race_with_calls_deadlines_and_close) {
  auto versions = std::make_shared<Versions>();
  const RefId ref = ref_to_watched(versions);
  versions->swap(load(plan_for("half_plus_two")), 1, "");
  std::atomic<int> calls{0};
  const auto keep_calling = [&](int64_t timeout_ms, Manner manner) {
    for (;;) {
      try {
        CHECK(first(half_plus_two(ref, 6, {timeout_ms, manner})) == 5);
        ++calls;
      } catch (const Error& error) {
        if (error.code() == Code::kFailedPrecondition) return;
        CHECK(error.code() == Code::kDeadlineExceeded && timeout_ms > 0);
      }
    }
  };
  const std::jthread patient(keep_calling, 0, Manner::kBlocking),
      hasty(keep_calling, 1, Manner::kBlocking), unattended(keep_calling, 1, Manner::kAsync);
  for (int round = 0; round < 10; ++round) {
    for (const int before = calls; calls < before + 20;) std::this_thread::yield();
    close(versions->vacate(""));
    CHECK(versions->swap(load(plan_for("half_plus_two")), 1, "") == 0);
  }
  close(versions->vacate(""));
  versions.reset();
  close(ref);
}

TEST(aligned_numbers_are_read_in_place_only_if_the_route_cannot_keep_them) {
  struct InPlace : Vector<float> {
    using Vector::Vector;
    void* address() const override { return const_cast<float*>(&number); }
    alignas(64) float number = 10;  // differs from what `read` gives, to show which was used
  };
  for (const bool keeps : {false, true}) {
    Plan plan = plan_for("half_plus_two");
    SignaturePlan& signature = plan.signatures.emplace_back();
    signature.inputs.emplace_back().tensors = {"serving_default_x"};
    signature.outputs.emplace_back().tensors = {"PartitionedCall"};
    signature.keeps_inputs = keeps;
    const RefId ref = load(plan);
    const Argument x = argument(
        Form::kRows, Array{DType::kFloat32, {1}, std::make_unique<InPlace>(std::vector{2.0F})});
    CHECK(first(call(ref, select(ref, {.key = "", .inputs = {""}}), {&x, 1}, {}).outputs) ==
          (keeps ? 3 : 7));
    close(ref);
  }
}

}  // namespace gateway::test
