// Deadlines and timings are all taken from one clock, which never goes back.
#pragma once

#include <chrono>

namespace gateway {

using Clock = std::chrono::steady_clock;

// This is the deadline of a call that has none.
inline constexpr Clock::time_point kNever = Clock::time_point::max();

// The scheduler compares a call's typical time with these limits.
inline constexpr auto kBriefTime = std::chrono::milliseconds(10);   // needs no slot, and no Ctrl-C
inline constexpr auto kInstantTime = std::chrono::milliseconds(1);  // may keep a carrier thread
inline constexpr auto kSmallTime = std::chrono::microseconds(100);  // a worker would slow it much

}  // namespace gateway
