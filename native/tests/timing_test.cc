// The clock is the test's own here, so nothing depends on the machine's speed.
#include "core/scheduling/meter.h"
#include "core/scheduling/run_times.h"
#include "harness.h"

namespace gateway::test {

using namespace std::chrono_literals;

// Sends runs of known lengths through a RunTimes.
struct Simulation {
  // Returns the number of runs that went to the pool. A side with no time fails.
  int run(int runs, std::optional<Clock::duration> caller, std::optional<Clock::duration> pool,
          uint64_t cost = 100, bool is_crowded = false) {
    int on_pool = 0;
    for (int count = 0; count < runs; ++count) {
      const RunTimes::Run begun = times.begin(cost, is_crowded);
      const auto time = begun.on_pool ? pool : caller;
      fake_time += time.value_or(1ms);
      if (time) times.end(begun);
      on_pool += begun.on_pool;
    }
    return on_pool;
  }

  RunTimes times{fake_now};
};

constexpr int kTrialRuns = RunTimes::kTrialRuns;

TEST(an_estimate_ignores_one_slow_run_and_forgets_a_slow_period) {
  Simulation simulation;
  const RunTimes& times = simulation.times;
  simulation.run(1, 5s, 5s);
  CHECK(times.at_least(100) == 0s && times.typical(100, false) == Clock::duration::max());
  for (const auto time : {10ms, 12ms}) simulation.run(1, time, time);
  CHECK(times.at_least(100) == 12ms && times.at_least(900) == 12ms && times.at_least(50) == 0s);
  CHECK(times.typical(100, true) == 12ms && times.typical(900, false) == Clock::duration::max());
  simulation.run(2, 30ms, 30ms, 100, true);
  CHECK(times.at_least(100) == 30ms && times.typical(100, false) == 12ms);
  fake_time += 2s;
  CHECK(times.at_least(100) == 0s && times.typical(100, true) == 30ms);
}

TEST(the_quicker_side_gets_all_but_a_hundredth_of_the_calls) {
  const int when_caller_wins = Simulation().run(100000, 5us, 30us);
  CHECK(when_caller_wins >= kTrialRuns / 2 && when_caller_wins < 1000);
  CHECK(Simulation().run(100000, 8ms, 5ms) > 99000);
}

TEST(a_gain_that_waking_the_pool_would_cost_is_not_taken) {
  CHECK(Simulation().run(100000, 25us, 20us) < 1000);
  CHECK(Simulation().run(100000, 200us, 150us) > 99000);
}

TEST(the_choice_follows_a_change) {
  Simulation simulation;
  simulation.run(1000, 8ms, 5ms);
  simulation.run(10000, 3ms, 5ms);
  CHECK(simulation.run(1000, 3ms, 5ms) <= kTrialRuns / 2);
}

TEST(a_cold_trial_that_chose_the_pool_is_soon_made_again) {
  Simulation simulation;
  simulation.run(1, 2s, 2s);
  simulation.run(kTrialRuns - 1, 500us, 360us);
  CHECK(simulation.run(10000, 290us, 360us) < 2000);
}

TEST(neither_a_slow_first_call_nor_failures_decide) {
  Simulation simulation;
  simulation.run(1, 1s, 1s);
  simulation.run(2, std::nullopt, std::nullopt);
  simulation.run(kTrialRuns - 3, 5us, 30us);
  CHECK(simulation.run(100, 5us, 30us) == 0);
}

TEST(a_time_lands_in_the_bucket_that_bounds_it_within_an_eighth) {
  for (int64_t time = 1; time < 1000000000000; time += time / 7 + 1) {
    Meter meter;
    meter.succeeded(std::chrono::nanoseconds(time));
    const auto words = meter.read();
    size_t at = 7 + 16;
    while (words[at + 1] == 0) at += 2;
    CHECK(words[2] == time && words[at] > time && words[at] <= time + time / 8 + 64);
  }
}

}  // namespace gateway::test
