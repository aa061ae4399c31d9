// Remembers which calls of a route are short, so that they can be spared the scheduler.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstdint>

#include "core/util/clock.h"

namespace gateway {

constexpr auto kSmallTime = std::chrono::microseconds(100);

enum class Length : uint8_t {
  kLong,     // or not known
  kBrief,    // under 10 ms, for which a thread may be deaf and need not take turns
  kInstant,  // under 1 ms, for which a virtual thread may keep its carrier
  kSmall     // under 0.1 ms, which a hand-over to a worker would slow by much
};

// Keeps the length of the last call for each doubling of the weight. It is thread-safe, and is only
// read while the lengths stay the same.
class Lengths {
 public:
  Length of(uint64_t weight) const { return at(weight).load(std::memory_order_relaxed); }

  // A quick failure says nothing of how long the work would have taken.
  void note(uint64_t weight, Clock::duration time, bool succeeded) {
    const Length length = time < kSmallTime                     ? Length::kSmall
                          : time < std::chrono::milliseconds(1) ? Length::kInstant
                          : time < kBriefTime                   ? Length::kBrief
                                                                : Length::kLong;
    const Length known = of(weight);
    if (succeeded ? length != known : length < known) at(weight) = length;
  }

 private:
  std::atomic<Length>& at(uint64_t weight) const { return lengths_[std::bit_width(weight)]; }

  mutable std::array<std::atomic<Length>, 65> lengths_{};
};

}  // namespace gateway
