#include "core/scheduling/run_times.h"

#include <algorithm>
#include <bit>

namespace gateway {
namespace {

constexpr auto kRelaxed = std::memory_order_relaxed;

// Measuring again costs a run or two, so a time stays valid for many times its own length.
constexpr int kLengthsValid = 20;
constexpr Clock::duration kShortestValid = std::chrono::seconds(1);

// The distance between trials doubles while they agree.
constexpr uint32_t kFewestBetweenTrials = 128, kMostBetweenTrials = 1 << 16;

// A trial finds the pool's threads awake, but a later call often has to wake one. Without this
// margin, noise would send some small models to the pool, where they take several times as long.
constexpr auto kWaking = std::chrono::microseconds(30);

// There are four classes for each doubling of the cost.
size_t class_of(uint64_t cost) {
  cost = std::min<uint64_t>(cost, UINT32_MAX);
  const uint64_t shift = std::bit_width(cost >> 3);
  return 4 * shift + (cost >> shift);
}

// Each side gets four runs in a row, so that its threads are awake and its caches warm.
bool goes_to_pool(uint32_t place) { return place / 4 % 2 == 1; }

}  // namespace

RunTimes::RunTimes(Now clock) : now_(clock), cells_(class_of(UINT64_MAX) + 1) {}

RunTimes::Run RunTimes::begin(uint64_t cost, bool is_crowded) {
  Cell& cell = cells_[class_of(cost)][is_crowded];
  const uint32_t number = cell.begun.fetch_add(1, kRelaxed);
  const uint32_t place = number - cell.trial.load(kRelaxed);  // it wraps before a trial
  if (place < kTrialRuns) {
    cell.times[place].store({}, kRelaxed);
    return {&cell, number, now_(), goes_to_pool(place)};
  }
  if (place == kTrialRuns) end_trial(cell);
  return {&cell, number, now_(), cell.on_pool.load(kRelaxed)};
}

Clock::duration RunTimes::end(const Run& run) {
  const auto now = now_();
  const Clock::duration time = now - run.start;
  const auto ticks = std::chrono::ceil<Ticks>(std::min<Clock::duration>(time, Ticks::max()));
  Cell& cell = *run.cell;
  const auto before = [&](uint32_t runs) {
    return cell.times[(run.number - runs) % kTrialRuns].load(kRelaxed);
  };
  const Ticks first = before(2), second = before(1);
  cell.times[run.number % kTrialRuns].store(ticks, kRelaxed);
  const Ticks median = std::clamp(ticks, std::min(first, second), std::max(first, second));
  if (median != Ticks::zero()) {
    cell.typical.store(median, kRelaxed);
    cell.until.store(now + std::max(kLengthsValid * time, kShortestValid), kRelaxed);
  }
  return time;
}

// Compares lower medians, which ignore a slow first run, failures and pauses.
void RunTimes::end_trial(Cell& cell) {
  std::array<std::vector<Ticks>, 2> sides;
  for (uint32_t place = 0; place < kTrialRuns; ++place) {
    const Ticks time = cell.times[place];
    sides[goes_to_pool(place)].push_back(time == Ticks::zero() ? Ticks::max() : time);
  }
  for (auto& times : sides) std::ranges::sort(times);
  const Clock::duration caller = sides[0][kTrialRuns / 4 - 1], pool = sides[1][kTrialRuns / 4 - 1];
  const bool on_pool = pool + kWaking < caller;
  const uint32_t distance = cell.on_pool.exchange(on_pool) == on_pool
                                ? std::min(2 * cell.runs_between_trials, kMostBetweenTrials)
                                : kFewestBetweenTrials;
  cell.runs_between_trials = distance;
  cell.trial = (cell.begun + distance) / kTrialRuns * kTrialRuns;
}

Clock::duration RunTimes::typical(uint64_t cost, bool is_crowded) const {
  for (const bool side : {is_crowded, !is_crowded}) {
    const Ticks time = cells_[class_of(cost)][side].typical.load(kRelaxed);
    if (time != Ticks::zero()) return time;
  }
  return Clock::duration::max();
}

Clock::duration RunTimes::at_least(uint64_t cost) const {
  const auto now = now_();
  Ticks longest{};
  // A large batch may only ever have run alone, and a small one only beside others.
  for (const bool is_crowded : {false, true}) {
    for (size_t at = class_of(cost) + 1; at-- > 0;) {
      const Cell& cell = cells_[at][is_crowded];
      if (now >= cell.until.load(kRelaxed)) continue;
      longest = std::max(longest, cell.typical.load(kRelaxed));
      break;
    }
  }
  return longest;
}

}  // namespace gateway
