#include <atomic>
#include <random>
#include <shared_mutex>
#include <thread>

#include "core/serving/versions.h"
#include "core/session/run_options.h"
#include "core/tf/runtime.h"
#include "harness.h"

namespace gateway::test {

using namespace std::chrono_literals;

static Plan batched_half_plus_two() {
  Plan plan = plan_for("half_plus_two");
  SignaturePlan& signature = plan.signatures.emplace_back();
  signature.key = "half";
  signature.inputs.emplace_back().tensors = {"serving_default_x"};
  signature.outputs.emplace_back().tensors = {"PartitionedCall"};
  signature.run_on = RunOn::kAuto;
  signature.keeps_inputs = false;
  plan.batching = {.most_rows = 4, .delay_us = 100, .sizes = {3, 4}, .width = 2};
  plan.max_pending = 12;
  return plan;
}

static RefId load_batched() {
  const RefId ref = load(batched_half_plus_two());
  Lease(ref).scheduler().allow_batching(0, {});
  return ref;
}

// Makes one call in a manner that chance picks, and checks its answer.
static void call_somehow(RefId ref, std::minstd_rand& chance) {
  const auto x = static_cast<int64_t>(chance() % 1000) * 2;
  const Argument input = argument(Form::kRows, longs({x}));
  const CallOptions options{chance() % 3 == 0 ? 1 : 0, static_cast<Manner>(chance() % 4),
                            [&] { return chance() % 8 == 0; }};
  Reply reply = call(ref, select(ref, {.key = "half", .inputs = {""}}), {&input, 1}, options);
  if (reply.job) {
    const auto mailbox = std::make_shared<Mailbox>();
    reply.job->announce(mailbox, 7);
    if (chance() % 4 == 0) reply.job->cancel();
    CHECK(mailbox->take(1min) == 7);
    reply.outputs = reply.job->wait();
  }
  const Tensor& y = reply.outputs[0].parts[0];
  CHECK(y.count() == 1 && *static_cast<const float*>(y.data()) == static_cast<float>(x / 2 + 2));
}

// Calls until the reference is closed.
static void keep_calling(RefId ref, unsigned seed, std::atomic<int>& answers) {
  std::minstd_rand chance(seed + 1);
  for (;;) {
    try {
      call_somehow(ref, chance);
      ++answers;
    } catch (const Error& error) {
      const Code code = error.code();
      if (code == Code::kFailedPrecondition) return;
      CHECK(code == Code::kCancelled || code == Code::kDeadlineExceeded ||
            code == Code::kResourceExhausted);
    }
  }
}

static void wait_until_all_is_freed() {
  while (stats().models != 0 || stats().handles != 0 || stats().bytes != 0)
    std::this_thread::yield();
}

TEST(close_races_with_batches_deadlines_and_cancelling) {
  for (unsigned round = 0; round < 12; ++round) {
    const RefId ref = load_batched();
    std::atomic<int> answers{0};
    std::vector<std::jthread> threads;
    for (unsigned i = 0; i < 16; ++i) {
      threads.emplace_back(keep_calling, ref, round * 16 + i, std::ref(answers));
    }
    while (answers < 300) std::this_thread::yield();
    round % 2 == 0 ? close(ref) : release(ref);
    CHECK(round % 2 != 0 || stats().models == 0);
    threads.clear();
    wait_until_all_is_freed();
  }
}

TEST(swaps_race_with_batches_deadlines_and_cancelling) {
  auto versions = std::make_shared<Versions>();
  const RefId ref = ref_to_watched(versions);
  versions->swap(load_batched(), 1, "");
  std::atomic<int> answers{0};
  std::vector<std::jthread> threads;
  for (unsigned i = 0; i < 16; ++i) {
    threads.emplace_back(keep_calling, ref, i, std::ref(answers));
  }
  for (int round = 0; round < 10; ++round) {
    for (const int before = answers; answers < before + 200;) std::this_thread::yield();
    retire(versions->swap(load_batched(), 1, ""));
  }
  close(ref);
  threads.clear();
  constexpr size_t kInFlight = 0, kBatches = 5, kBatchRows = 6;
  const auto counts = Lease(versions->current())->meter(0).read();
  CHECK(counts[kInFlight] == 0 && counts[kBatchRows] > counts[kBatches]);
  versions.reset();
  wait_until_all_is_freed();
}

TEST(cancelling_races_with_the_end_of_a_loop_and_stops_no_other) {
  Plan plan = plan_for("loop");
  SignaturePlan& signature = plan.signatures.emplace_back();
  signature.inputs.emplace_back().tensors = {"serving_default_n"};
  signature.outputs.emplace_back().tensors = {"StatefulPartitionedCall_1"};
  signature.loops = true;
  plan.config += "\x28\x03\x48\x01";  // three threads of its own, as Python would give it
  const RefId ref = load(plan);
  const auto begin = [&](int64_t n) {
    const Argument input = argument(Form::kRows, array(DType::kInt64, {}, std::vector{n}));
    return call(ref, select(ref, {.key = "", .inputs = {""}}), {&input, 1}, {0, Manner::kAsync})
        .job;
  };
  for (int64_t round = 0; round < 300; ++round) {
    const auto doomed = begin(round % 3 == 0 ? INT64_MAX : round), spared = begin(round);
    std::this_thread::sleep_for(round * 2us);
    doomed->cancel();
    CHECK(*static_cast<const int64_t*>(spared->wait()[0].parts[0].data()) == round);
  }
  close(ref);
}

// Has a queue on x / 2 + 2, whose runs wait while the gate is locked.
struct Gated {
  Gated(Queue::Widths widths, std::optional<Batching> batching, Measure measure = {}) {
    const auto run = [this](const Feeds& feeds, const RunTerms& terms) {
      ++begun;
      const int64_t rows = feeds.tensors[0].count();
      for (int64_t most = most_rows; rows > most && !most_rows.compare_exchange_weak(most, rows);) {
      }
      const std::shared_lock passing(gate);
      return model.run(0, feeds, terms);
    };
    auto batcher = batching ? std::make_unique<Batcher>(model.route(0), *batching) : nullptr;
    queue = std::make_shared<Queue>(run, times, std::make_shared<Bound>("", 0), widths,
                                    std::move(batcher), std::move(measure));
  }
  ~Gated() { queue->shut(); }

  void add(int calls, int64_t timeout_ms = 0) {
    const Argument input = argument(Form::kRows, longs({2}));
    for (int i = 0; i < calls; ++i) {
      auto job = std::make_shared<Job>(Terms{Clock::now(), timeout_ms});
      job->assign(queue, nullptr);
      queue->add(job, model.prepare({0, {}}, {&input, 1}), true, true);
      jobs.push_back(std::move(job));
    }
  }

  bool admits(int64_t timeout_ms) {
    try {
      add(1, timeout_ms);
      return true;
    } catch (const Refusal&) {
      return false;
    }
  }

  void finish() {
    for (const auto& job : std::exchange(jobs, {})) job->wait();
  }

  // Makes the queue expect that time for each call.
  void expect(Clock::duration time) {
    for (int run = 0; run < 3; ++run) {
      const RunTimes::Run begun_run = times.begin(1, true);
      fake_time += time;
      times.end(begun_run);
    }
  }

  // Returns how many of eight calls can run at once.
  int crowd() {
    std::unique_lock closed(gate);
    const Argument input = argument(Form::kRows, longs({2}));
    std::atomic<int> refused{0};
    std::vector<std::jthread> callers;
    begun = 0;
    for (int i = 0; i < 8; ++i) {
      callers.emplace_back(
          [&] { refused += !queue->run_if_free(model.prepare({0, {}}, {&input, 1}), {}); });
    }
    while (begun + refused < 8) std::this_thread::yield();
    closed.unlock();
    return begun;
  }

  RunTimes times{fake_now};
  Model model{batched_half_plus_two()};
  std::shared_mutex gate;
  std::atomic<int> begun{0};
  std::atomic<int64_t> most_rows{0};
  std::shared_ptr<Queue> queue;
  std::vector<std::shared_ptr<Job>> jobs;
};

TEST(waiting_calls_are_shared_among_batches_that_go_abreast) {
  for (const int abreast : {1, 2}) {
    Gated gated({2, 2}, Batching{.most_rows = 32, .sizes = {}, .width = 2, .abreast = abreast});
    std::unique_lock closed(gated.gate);
    for (int running = 1; running <= 2; ++running) {
      gated.add(1);
      while (gated.begun < running) std::this_thread::yield();
    }
    gated.add(19);
    closed.unlock();
    gated.finish();
    CHECK(gated.most_rows == (abreast == 1 ? 19 : 10));
  }
}

TEST(only_calls_of_one_padded_length_are_joined_though_some_leave_while_they_are_measured) {
  Gated* made = nullptr;
  std::atomic<int> measured{0};
  const auto measure = [&](const Feeds&, Clock::time_point) {
    const int number = measured++;
    if (number == 0) made->jobs.back()->cancel();
    if (number == 1) throw Error(Code::kInvalidArgument, "");
    return std::vector<int64_t>{number % 3};
  };
  Gated gated({1, 1}, Batching{.most_rows = 32, .sizes = {}}, measure);
  made = &gated;
  std::unique_lock closed(gated.gate);
  gated.add(1);
  while (gated.begun < 1) std::this_thread::yield();
  gated.add(13);
  closed.unlock();
  for (size_t i = 0; i < 13; ++i) gated.jobs[i]->wait();
  // One ran before, one failed to be measured, and the rest make three batches.
  CHECK(measured == 12 && gated.most_rows == 4 && gated.begun == 5);
}

TEST(a_queue_is_wider_only_while_its_runs_are_brief) {
  Gated gated({2, 4}, std::nullopt);
  CHECK(gated.crowd() == 2);
  gated.expect(9ms);
  CHECK(gated.crowd() == 4);
  gated.expect(11ms);
  CHECK(gated.crowd() == 2);
}

TEST(a_burst_that_came_before_any_time_was_known_counts_until_it_is_withdrawn) {
  Gated gated({2, 2}, std::nullopt);
  std::unique_lock closed(gated.gate);
  gated.add(10'000);
  gated.expect(20ms);  // which makes them work for 100 s
  CHECK(!gated.admits(60'000));
  for (auto& job : std::span(gated.jobs).subspan(500)) job->cancel();
  gated.jobs.resize(500);
  CHECK(gated.admits(60'000));
  closed.unlock();
  gated.finish();
}

TEST(a_timeout_is_found_among_other_run_options) {
  CHECK(timeout_in("\x08\x01\x32\x02\x10\x05\x10\xac\x02\x18\x01") == 300);
  CHECK(timeout_in("\x32\x02\x10\x05") == 0 && timeout_in("\x32\xff\xff") == 0);
  const int64_t left = timeout_in(with_deadline("\x10\x05", Clock::now() + 1h));
  CHECK(left > 3'000'000 && left <= 3'600'000);
}

}  // namespace gateway::test
