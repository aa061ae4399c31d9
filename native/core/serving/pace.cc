#include "core/serving/pace.h"

#include <algorithm>
#include <vector>

namespace gateway {
namespace {

// A trial takes a hundredth of the time at most, and less for as long as its answer stays the same.
constexpr int kRestsPerTrial = 100;
constexpr Clock::duration kShortestRest = std::chrono::milliseconds(100);
constexpr Clock::duration kLongestRest = std::chrono::minutes(10);

// A trial finds the pool's threads awake, and a later call often has to wake one. Noise alone would
// otherwise send some small models to the pool, where they take several times as long.
constexpr Clock::duration kWaking = std::chrono::microseconds(30);

// Samples go in runs of four, so that each side is timed with its threads awake and its caches
// warm.
bool goes_to_caller(int sample) { return sample / 4 % 2 == 0; }

// Returns the lower median, which passes over the first call, failures and pauses.
Clock::duration typical(std::vector<Clock::duration> times) {
  std::ranges::sort(times);
  return times[(times.size() - 1) / 2];
}

}  // namespace

Pace::Turn Pace::begin(Clock::time_point now) {
  if (now >= next_trial_.load(std::memory_order_relaxed)) {
    for (int sample = begun_; sample < kTrialCalls;) {
      if (!begun_.compare_exchange_weak(sample, sample + 1)) continue;
      if (sample == 0) trial_start_ = now;
      return {goes_to_caller(sample), sample};
    }
  }
  return {prefers_caller(), std::nullopt};
}

void Pace::end(const Turn& turn, Clock::time_point now, std::optional<Clock::duration> time) {
  if (!turn.sample) return;
  times_[static_cast<size_t>(*turn.sample)] = time.value_or(Clock::duration::max());
  if (++ended_ == kTrialCalls) decide(now);
}

void Pace::decide(Clock::time_point now) {
  std::vector<Clock::duration> caller, pool;
  for (int sample = 0; sample < kTrialCalls; ++sample) {
    (goes_to_caller(sample) ? caller : pool).push_back(times_[static_cast<size_t>(sample)]);
  }
  const bool on_caller = typical(caller) - kWaking <= typical(pool);
  const bool same = on_caller_.exchange(on_caller) == on_caller;
  // The first trial meets cold code, and may span a load or a wait for traffic. So a change to the
  // pool rests only by the time of its calls, until a second trial has borne it out.
  const bool is_doubtful = !same && !on_caller;
  const auto trial = is_doubtful ? kTrialCalls * std::min(typical(pool), kLongestRest)
                                 : std::min(now - trial_start_, kLongestRest);
  rest_ = std::max(same ? 2 * rest_ : kShortestRest, kRestsPerTrial * trial);
  rest_ = std::clamp(rest_, kShortestRest, kLongestRest);
  next_trial_ = now + rest_;
  ended_ = 0;
  begun_ = 0;
}

}  // namespace gateway
