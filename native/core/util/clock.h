// Deadlines and timings are all taken from one clock, which never goes back.
#pragma once

#include <chrono>

namespace gateway {

using Clock = std::chrono::steady_clock;

// This is the deadline of a call that has none.
inline constexpr Clock::time_point kNever = Clock::time_point::max();

// Work that takes less than this is not worth making others wait their turn for.
inline constexpr auto kBriefTime = std::chrono::milliseconds(10);

}  // namespace gateway
