#include "core/scheduling/forecast.h"

#include <algorithm>
#include <bit>

namespace gateway {
namespace {

// Finding out again costs a run or two, so a time holds for many times its own length.
constexpr int kLengthsHeld = 20;
constexpr Clock::duration kShortestHeld = std::chrono::seconds(1);
constexpr Clock::duration kUnknown{};

// There are four classes for each doubling.
uint64_t class_of(uint64_t weight) {
  const uint64_t shift = std::bit_width(weight >> 3);
  return 4 * shift + (weight >> shift);
}

}  // namespace

void Forecast::note(uint64_t weight, bool is_crowded, Clock::duration time, Clock::time_point now) {
  auto& [times, until] = (is_crowded ? crowded_ : alone_)[class_of(weight)];
  times = {time, times[0], times[1]};
  until = now + std::max(kLengthsHeld * time, kShortestHeld);
}

Clock::duration Forecast::typical(const ByWeight& known, uint64_t weight, Clock::time_point now) {
  for (auto at = known.upper_bound(class_of(weight)); at != known.begin();) {
    auto [times, until] = (--at)->second;
    std::ranges::sort(times);
    if (now < until && times[1] != kUnknown) return times[1];
  }
  return kUnknown;
}

Clock::duration Forecast::expected(uint64_t weight, Clock::time_point now) const {
  // A heavy batch may only ever have run alone, and a light one beside another.
  return std::max(typical(alone_, weight, now), typical(crowded_, weight, now));
}

}  // namespace gateway
