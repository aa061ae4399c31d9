// Foresees how long a run will take, from the last few of about the same weight.
#pragma once

#include <array>
#include <cstdint>
#include <map>

#include "core/util/clock.h"

namespace gateway {

// Remembers the times of one route's runs. A call is refused on its word, so where it knows little
// it errs on the short side. It is not thread-safe.
class Forecast {
 public:
  // A crowded run had another beside it.
  void note(uint64_t weight, bool is_crowded, Clock::duration time, Clock::time_point now);

  // Returns the time of a run in a busy lane: the median of the last three of that weight or else a
  // lighter one, crowded or alone, whichever is longer. It is zero if none is known. Old times do
  // not count, or one slow spell would have calls refused for ever.
  Clock::duration expected(uint64_t weight, Clock::time_point now) const;

 private:
  struct Recent {
    std::array<Clock::duration, 3> times{};
    Clock::time_point until{};
  };
  using ByWeight = std::map<uint64_t, Recent>;

  static Clock::duration typical(const ByWeight& known, uint64_t weight, Clock::time_point now);

  ByWeight alone_;
  ByWeight crowded_;
};

}  // namespace gateway
