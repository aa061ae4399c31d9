#include <atomic>
#include <thread>

#include "core/serving/versions.h"
#include "core/tf/runtime.h"
#include "harness.h"

namespace gateway::test {

static const std::string kClosed = "The model is closed. Load it again to call it.";

static std::vector<Output> half_plus_two(HoldId hold, int64_t x, HoldId version = 0) {
  const Lease model(hold, version);
  const Argument input = argument(Form::kRows, longs({x}));
  return model
      .call(model->by_names({"serving_default_x"}, {"PartitionedCall"}, {}), {&input, 1}, {})
      .outputs;
}

static float first(const std::vector<Output>& outputs) {
  return *static_cast<const float*>(outputs[0].parts[0].data());
}

static void count_for_ever(HoldId hold, const CallOptions& options) {
  const Lease model(hold);
  const Argument n = argument(Form::kRows, array(DType::kInt64, {}, std::vector{INT64_MAX}));
  const auto route = model->by_names({"serving_default_n"}, {"StatefulPartitionedCall_1"}, {});
  model.call(route, {&n, 1}, options);
}

TEST(a_result_outlives_its_model) {
  const HoldId hold = load(plan_for("half_plus_two"));
  const auto outputs = half_plus_two(hold, 6);
  close(hold);
  CHECK(stats().models == 0 && first(outputs) == 5);
}

TEST(a_large_buffer_serves_the_next_tensor_of_its_size_and_no_larger_one) {
  const HoldId hold = load(plan_for("half_plus_two"));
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
  close(hold);
}

TEST(a_stale_id_does_not_reach_the_model_that_took_its_place) {
  const HoldId stale = load(plan_for("half_plus_two"));
  close(stale);
  const HoldId fresh = load(plan_for("half_plus_two"));
  for (HoldId hold : {stale, HoldId{0}, ~HoldId{0}}) {
    close(hold);
    CHECK(refusal([&] { half_plus_two(hold, 0); }) == kClosed);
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
  const HoldId hold = load(plan_for("loop"));
  CHECK(refusal([&] { count_for_ever(hold, {50}); }).starts_with("The call was stopped"));
  CHECK(refusal([&] {
          count_for_ever(
              hold, {0, Manner::kInterruptible, [looks = 0]() mutable { return ++looks > 3; }});
        }) == "The call was interrupted.");
  close(hold);
}

TEST(close_races_with_calls_new_holds_and_other_closes) {
  const HoldId kept = load(plan_for("half_plus_two"));
  for (int round = 0; round < 60; ++round) {
    // Every third round closes the last hold, and so frees the session under the callers.
    const HoldId hold = round % 3 == 0 ? load(plan_for("half_plus_two")) : another(kept);
    std::atomic<int> calls{0};
    std::vector<std::jthread> threads;
    for (int64_t x = 0; x < 8; x += 2) {
      threads.emplace_back([&, x] {
        CHECK(refusal([&] {
                for (;; ++calls) {
                  CHECK(first(half_plus_two(hold, x)) == static_cast<float>(x / 2 + 2));
                  release(another(hold));
                }
              }) == kClosed);
      });
    }
    while (calls < 20) std::this_thread::yield();
    threads.emplace_back([&] { close(hold); });
    close(hold);
    CHECK(refusal([&] { another(hold); }) == kClosed);
  }
  close(kept);
}

TEST(close_of_each_old_version_races_with_calls) {
  const auto versions = std::make_shared<Versions>();
  const HoldId hold = hold_watched(versions);
  versions->swap({load(plan_for("half_plus_two")), ""});
  std::atomic<int> calls{0};
  const auto keep_calling = [&] {
    for (HoldId version = 0;;) {
      try {
        CHECK(first(half_plus_two(hold, 6, version)) == 5);
        ++calls;
      } catch (const Error& error) {
        if (error.what() == kClosed && error.code() == Code::kFailedPrecondition) return;
        CHECK(error.code() == Code::kSuperseded);
        version = versions->current().hold;
      }
    }
  };
  const std::jthread one(keep_calling), two(keep_calling);
  for (int round = 0; round < 15; ++round) {
    for (const int before = calls; calls < before + 20;) std::this_thread::yield();
    retire(versions->swap({load(plan_for("half_plus_two")), ""}));
  }
  close(hold);
}

TEST(gaps_between_versions_race_with_calls_deadlines_and_close) {
  auto versions = std::make_shared<Versions>();
  const HoldId hold = hold_watched(versions);
  versions->swap({load(plan_for("half_plus_two")), ""});
  std::atomic<int> calls{0};
  const auto keep_calling = [&](int64_t timeout_ms) {
    for (;;) {
      try {
        const auto gap = versions_of(hold)->sit_out_gap("", {timeout_ms});
        if (gap) gap->wait();
        CHECK(first(half_plus_two(hold, 6, versions_of(hold)->current().hold)) == 5);
        ++calls;
      } catch (const Error& error) {
        if (error.code() == Code::kFailedPrecondition) return;
        CHECK(error.code() == Code::kSuperseded ||
              (error.code() == Code::kDeadlineExceeded && timeout_ms > 0));
      }
    }
  };
  const std::jthread patient(keep_calling, 0), hasty(keep_calling, 1);
  for (int round = 0; round < 10; ++round) {
    for (const int before = calls; calls < before + 20;) std::this_thread::yield();
    close(versions->vacate(""));
    CHECK(versions->swap({load(plan_for("half_plus_two")), ""}) == 0);
  }
  close(versions->vacate(""));
  versions.reset();
  close(hold);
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
    const HoldId hold = load(plan);
    const Argument x = argument(
        Form::kRows, Array{DType::kFloat32, {1}, std::make_unique<InPlace>(std::vector{2.0F})});
    CHECK(first(Lease(hold).call(0, {&x, 1}, {}).outputs) == (keeps ? 3 : 7));
    close(hold);
  }
}

}  // namespace gateway::test
